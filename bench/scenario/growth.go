package scenario

import (
	"context"
	"fmt"
	"net/http/httptrace"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/nomad/api"
	"golang.org/x/sync/errgroup"

	"github.com/drover-sched/drover/bench/report"
)

// growNodes measures from the first node's arrival until all allocations are reported running.
func growNodes(scale float64) plan {
	l := load{nodes: scaled(5000, scale), jobs: scaled(1000, scale), count: 100}
	return plan{size: l.String(), run: func(ctx context.Context, t *trial) error {
		if err := t.startServer(ctx, ""); err != nil {
			return err
		}
		t.newFleet(l.nodes, l.allocs(), false)
		w := t.placing(l)
		submit := w.act
		w.act = func(ctx context.Context) error {
			if err := t.fleet.Start(ctx, joinWindow); err != nil {
				return err
			}
			return submit(ctx)
		}
		if err := t.measure(ctx, w); err != nil {
			return err
		}
		return t.audit(ctx, l.allocs(), 0)
	}}
}

// growJobs measures services of one allocation each, from the first submission until all are reported running.
func growJobs(scale float64) plan {
	l := load{jobs: scaled(20_000, scale), count: 1}
	l.nodes = min(200, l.jobs) // the same fleet at both sizes, unless they are tiny
	return plan{size: l.String(), run: func(ctx context.Context, t *trial) error {
		if err := t.startServer(ctx, ""); err != nil {
			return err
		}
		t.newFleet(l.nodes, l.allocs(), false)
		if err := t.prepare(ctx, t.joining()); err != nil {
			return err
		}
		if err := t.measure(ctx, t.placing(l)); err != nil {
			return err
		}
		return t.audit(ctx, l.allocs(), 0)
	}}
}

func variablePath(i int) string { return fmt.Sprintf("/v1/var/bench/%d/%d", i%100, i) }

// valueOf returns about 256 bytes that differ by variable and version.
func valueOf(i, version int) string { return fmt.Sprint(i, version, strings.Repeat("-", 250)) }

func (t *trial) writeVariable(ctx context.Context, i, version int) error {
	return t.user.put(ctx, variablePath(i), api.Variable{Items: api.VariableItems{"key": valueOf(i, version)}})
}

// readVariable fails unless the variable is at that version.
func (t *trial) readVariable(ctx context.Context, i, version int, query string) (index uint64, _ error) {
	var v api.Variable
	if err := t.user.get(ctx, variablePath(i)+query, &v); err != nil {
		return 0, err
	}
	if v.Items["key"] != valueOf(i, version) {
		return 0, fmt.Errorf("%s%s is not at version %d: %q", variablePath(i), query, version, v.Items)
	}
	return v.ModifyIndex, nil
}

// storing writes count variables and reads each back. It notes their indexes.
func (t *trial) storing(indexes []uint64) work {
	var stored atomic.Int64
	return work{doing: "variables stored", want: len(indexes), done: func() int { return int(stored.Load()) }, act: func(ctx context.Context) error {
		return each(ctx, len(indexes), connections, func(ctx context.Context, i int) (err error) {
			if err := t.writeVariable(ctx, i, 1); err != nil {
				return err
			}
			if indexes[i], err = t.readVariable(ctx, i, 1, ""); err == nil {
				stored.Add(1)
			}
			return err
		})
	}}
}

func growVariables(scale float64) plan {
	count := scaled(100_000, scale)
	return plan{size: report.Count(count) + " variables", run: func(ctx context.Context, t *trial) error {
		if err := t.startServer(ctx, ""); err != nil {
			return err
		}
		return t.measure(ctx, t.storing(make([]uint64, count)))
	}}
}

// growQueries sends blocking queries, each on its own connection and for its own variable, and then
// writes each variable. It measures from the first query until the last has its answer.
func growQueries(scale float64) plan {
	count := scaled(10_000, scale)
	return plan{size: report.Count(count) + " blocking queries", run: func(ctx context.Context, t *trial) error {
		if err := t.startServer(ctx, ""); err != nil {
			return err
		}
		indexes := make([]uint64, count)
		if err := t.prepare(ctx, t.storing(indexes)); err != nil {
			return err
		}
		var answered atomic.Int64
		return t.measure(ctx, work{
			doing: "queries answered", want: count, done: func() int { return int(answered.Load()) },
			act: func(ctx context.Context) error { return t.blockAndWake(ctx, indexes, &answered) },
		})
	}}
}

func (t *trial) blockAndWake(ctx context.Context, indexes []uint64, answered *atomic.Int64) error {
	all, ctx := errgroup.WithContext(ctx)
	// A burst of connections would overflow the kernel's backlog, and measure its timer for retries.
	sending := make(chan struct{}, joinWindow)
	var unsent sync.WaitGroup
	for i, index := range indexes {
		sending <- struct{}{}
		unsent.Add(1)
		sent := sync.OnceFunc(func() { <-sending; unsent.Done() })
		trace := &httptrace.ClientTrace{WroteRequest: func(httptrace.WroteRequestInfo) { sent() }}
		all.Go(func() error {
			defer sent()
			_, err := t.readVariable(httptrace.WithClientTrace(ctx, trace), i, 2, fmt.Sprintf("?index=%d", index))
			if err == nil {
				answered.Add(1)
			}
			return err
		})
	}
	unsent.Wait()
	all.Go(func() error {
		return each(ctx, len(indexes), connections, func(ctx context.Context, i int) error { return t.writeVariable(ctx, i, 2) })
	})
	return all.Wait()
}
