package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/internal/promise"
)

const receiptPrefix = "receipt/"

// receipts are the writes that were acknowledged in the latest era. Each made a variable that nothing else touches.
type receipts struct {
	mu    sync.Mutex
	era   int64
	paths []string
}

func (rs *receipts) add(era int64, path string) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if era != rs.era {
		rs.era, rs.paths = era, nil
	}
	rs.paths = append(rs.paths, path)
}

func (rs *receipts) of(era int64) []string {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if era != rs.era {
		return nil
	}
	return slices.Clone(rs.paths)
}

// steady reports whether an era is still the present one, and no restore is under way.
func (w *world) steady(era int64) bool { return era%2 == 0 && w.era.Load() == era }

func (r *round) deposit(ctx context.Context, dice *rand.Rand) {
	for rest(ctx, between(dice, 0, 100*time.Millisecond)) {
		era, variable := r.era.Load(), &api.Variable{Path: fmt.Sprint(receiptPrefix, dice.Uint64()), Items: api.VariableItems{"a": "b"}}
		if _, _, err := oneOf(dice, r.machines()).api.Variables().Create(variable, nil); err == nil && r.steady(era) {
			r.receipts.add(era, variable.Path)
		}
	}
}

// missingReceipt returns an acknowledged write that a server does not show, if there is one.
func (r *round) missingReceipt(via *machine, options *api.QueryOptions) (string, error) {
	era := r.era.Load()
	owed := r.receipts.of(era)
	listed, _, err := via.api.Variables().PrefixList(receiptPrefix, options)
	if err != nil || !r.steady(era) {
		return "", err
	}
	stored := map[string]bool{}
	for _, variable := range listed {
		stored[variable.Path] = true
	}
	if i := slices.IndexFunc(owed, func(path string) bool { return !stored[path] }); i >= 0 {
		return owed[i], nil
	}
	return "", nil
}

// checkReceipts fails only if it cannot look.
func (r *round) checkReceipts() error {
	leader, err := r.leader()
	if err != nil {
		return err
	}
	return r.checkReceiptsVia(leader)
}

func (r *round) checkReceiptsVia(m *machine) error {
	path, err := r.missingReceipt(m, nil)
	if path != "" {
		r.breach(promise.Durable, "a consistent read through %s lacks the variable %s", m, path)
	}
	return err
}
