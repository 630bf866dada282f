package chaos

import (
	"context"
	"fmt"
	"time"

	"github.com/drover-sched/drover/internal/promise"
)

// audit keeps looking at the cluster through any server, for the promises that hold at all times.
func (r *round) audit(ctx context.Context) {
	dice, held, heldEra := r.dice("auditor"), holds{}, r.era.Load()
	told := map[string]string{}
	for rest(ctx, 300*time.Millisecond) {
		era, via := r.era.Load(), oneOf(dice, r.servers)
		v, err := via.view()
		if err != nil || !r.steady(era) {
			continue
		}
		if era != heldEra {
			held, heldEra = holds{}, era
		}
		for _, a := range v.allocs {
			if text := describe(a); told[a.ID] != text {
				told[a.ID] = text
				r.tell("  %s", text)
			}
		}
		for p, err := range held.judge(v) {
			r.breach(p, "%v", err)
		}
		_ = r.checkReceiptsVia(via) // the next look may get through
	}
}

// watchProcesses does the same for what runs on the machines.
func (r *round) watchProcesses(ctx context.Context) {
	runs, runsEra := firstRuns{}, r.era.Load()
	for rest(ctx, 100*time.Millisecond) {
		era, live := r.era.Load(), tasks()
		// One process may have followed the other while they were being listed.
		if a, b, found := twins(live); found && a.lives() && b.lives() {
			r.breach(promise.OneCopy, "%v runs beside %v", a, b)
		}
		if era != runsEra || !r.steady(era) {
			runs, runsEra = firstRuns{}, era
		} else if err := runs.check(live); err != nil {
			r.breach(promise.StaysHeld, "%v", err)
		}
	}
}

func (t task) lives() bool {
	_, ok := t.asTask()
	return ok
}

// twins finds two processes of one allocation.
func twins(live []task) (a, b task, found bool) {
	seen := map[string]task{}
	for _, t := range live {
		if other, ok := seen[t.alloc]; ok {
			return other, t, true
		}
		seen[t.alloc] = t
	}
	return a, b, false
}

// firstRuns has the process of each allocation that may have only one, ever.
type firstRuns map[string]task

func (f firstRuns) check(live []task) error {
	for _, t := range live {
		if t.job != heldJob && t.job != retriedJob {
			continue
		}
		if first, ok := f[t.alloc]; ok && first.pid != t.pid {
			return fmt.Errorf("%v has followed process %d", t, first.pid)
		}
		f[t.alloc] = t
	}
	return nil
}
