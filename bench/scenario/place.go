package scenario

import (
	"context"
	"fmt"
	"math"

	"github.com/drover-sched/drover/bench/report"
)

// load is a number of services, each of count allocations, on a number of nodes.
type load struct {
	nodes, jobs, count int
	signed             bool
}

// loadOf scales a load of jobs services of 1,000 allocations on 5,000 nodes. Nodes and
// allocations shrink alike. A job shrinks only where it would outnumber the nodes.
func loadOf(jobs int, scale float64) load {
	l := load{nodes: scaled(5000, scale)}
	l.count = min(1000, l.nodes)
	l.jobs = max(1, int(math.Round(float64(jobs*1000*l.nodes)/5000/float64(l.count))))
	return l
}

func (l load) allocs() int { return l.jobs * l.count }

func (l load) String() string {
	return fmt.Sprintf("%s allocations as %s jobs on %s nodes", report.Count(l.allocs()), report.Count(l.jobs), report.Count(l.nodes))
}

// place measures from the first job's submission until the last allocation is reported running.
func place(l load) plan {
	return plan{size: l.String(), run: func(ctx context.Context, t *trial) error {
		if err := t.startServer(ctx, ""); err != nil {
			return err
		}
		t.newFleet(l.nodes, l.allocs(), l.signed)
		if err := t.prepare(ctx, t.joining()); err != nil {
			return err
		}
		if err := t.whileReading(ctx, func() error { return t.measure(ctx, t.placing(l)) }); err != nil {
			return err
		}
		return t.audit(ctx, l.allocs(), 0)
	}}
}
