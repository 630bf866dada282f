// Package filter runs go-bexpr expressions that come from users, within bounds.
package filter

import (
	"errors"
	"fmt"

	"github.com/hashicorp/go-bexpr"

	"github.com/drover-sched/drover/internal/op"
)

const (
	// maxLength bounds the parser's stack, whose overflow would end the process.
	maxLength = 16 << 10
	// maxSteps bounds its time, which grows steeply with nesting.
	maxSteps = 5_000_000
)

// Filter is a parsed expression. A nil one matches everything.
type Filter struct{ evaluator *bexpr.Evaluator }

// Parse returns nil for an empty text.
func Parse(text string) (*Filter, error) {
	if text == "" {
		return nil, nil
	}
	if len(text) > maxLength {
		return nil, fmt.Errorf("it is longer than the limit of %d KiB", maxLength>>10)
	}
	evaluator, err := bexpr.CreateEvaluator(text, bexpr.WithMaxExpressions(maxSteps))
	if err != nil {
		return nil, err
	}
	return &Filter{evaluator}, nil
}

// Matches evaluates the filter on a struct or a map.
func (f *Filter) Matches(row any) (matches bool, err error) {
	if f == nil {
		return true, nil
	}
	// bexpr panics at some operators on a field that is null.
	if op.Contain(func() error { matches, err = f.evaluator.Evaluate(row); return nil }) != nil {
		return false, errors.New("an operator of the filter does not suit its field, which may be null")
	}
	return matches, err
}
