package promise

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/anishathalye/porcupine"
)

// Users race for two variables.
const (
	CounterPath = "counter"
	LockPath    = "lock"
	LockTTL     = 10 * time.Second
)

// Verb is what a call does.
type Verb string

const (
	Read    Verb = "read"
	Swap    Verb = "check-and-set"
	Acquire Verb = "acquire"
	Release Verb = "release"
	Restore Verb = "restore" // after which the variable may hold anything
	Rewind  Verb = "rewind"  // a Restore after which old indexes are given out again
)

// Outcome is what a user was told.
type Outcome string

const (
	Done    Outcome = "done"
	Refused Outcome = "refused"
	Unknown Outcome = "unknown" // it may or may not have had its effect, by Ended
)

// Call is one request. A variable's value is the counter's item, which is never written twice, or the lock's holder.
type Call struct {
	Path          string
	Verb          Verb
	Expect, Value string
	Outcome       Outcome
	Basis         time.Time // when the read began that a Swap rests on
	Began, Ended  time.Time
}

// Ledger records what users were told about variables. It is safe for concurrent use.
type Ledger struct {
	mu    sync.Mutex
	calls []Call
}

// Add records a call that has returned.
func (l *Ledger) Add(c Call) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.calls = append(l.calls, c)
}

// WentBack records a Restore or a Rewind of both variables, which has just ended.
func (l *Ledger) WentBack(how Verb, began time.Time) {
	for _, path := range []string{CounterPath, LockPath} {
		l.Add(Call{Path: path, Verb: how, Outcome: Done, Began: began, Ended: time.Now()})
	}
}

// Count returns how many calls had an outcome.
func (l *Ledger) Count(verb Verb, outcome Outcome) (n int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, c := range l.calls {
		if c.Verb == verb && c.Outcome == outcome {
			n++
		}
	}
	return n
}

// Check fails unless some order of each variable's calls accounts for all their outcomes. Its error gives times from origin.
func (l *Ledger) Check(origin time.Time) (err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, path := range []string{CounterPath, LockPath} {
		calls := slices.DeleteFunc(slices.Clone(l.calls), func(c Call) bool { return c.Path != path })
		verdict := "no order explains"
		switch judge(calls) {
		case porcupine.Ok:
			continue
		case porcupine.Unknown:
			verdict = fmt.Sprintf("a search of %v found no order that explains", searchTime)
		case porcupine.Illegal:
		}
		var list strings.Builder
		for _, c := range calls {
			fmt.Fprintf(&list, "\n%v to %v: %s %q to %q: %s", c.Began.Sub(origin), c.Ended.Sub(origin), c.Verb, c.Expect, c.Value, c.Outcome)
		}
		err = errors.Join(err, fmt.Errorf("%s the calls on %s:%s", verdict, path, &list))
	}
	return err
}

// searchTime ends the search through an illegal history, which doubles with each unanswered call.
const searchTime = time.Minute

func judge(calls []Call) porcupine.CheckResult {
	var operations []porcupine.Operation
	for _, c := range calls {
		// An index from before a rewind may since have been given to another value.
		if c.Verb == Swap && slices.ContainsFunc(calls, func(r Call) bool {
			return r.Verb == Rewind && !r.Ended.Before(c.Basis) && !r.Began.After(c.Ended)
		}) {
			c.Verb = Rewind
		}
		operations = append(operations, porcupine.Operation{Input: c, Call: c.Began.UnixNano(), Return: c.Ended.UnixNano()})
	}
	return porcupine.CheckOperationsTimeout(registerModel, operations, searchTime)
}
