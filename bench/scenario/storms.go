package scenario

import (
	"context"
	"fmt"
	"net"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/bench/report"
)

// settle starts a server, and has a load running on its nodes.
func (t *trial) settle(ctx context.Context, l load, settings string) error {
	if err := t.startServer(ctx, settings); err != nil {
		return err
	}
	t.newFleet(l.nodes, l.allocs(), false)
	return t.prepare(ctx, t.joining(), t.placing(l))
}

// reconnect kills a loaded server, and measures from its next start until every node has registered
// again, adopted its list and repeated its statuses.
func reconnect(scale float64) plan {
	l := loadOf(100, scale)
	return plan{size: l.String(), run: func(ctx context.Context, t *trial) error {
		if err := t.settle(ctx, l, ""); err != nil {
			return err
		}
		// Redialling a closed port would cost real nodes their own processors, and here the server's.
		release := t.fleet.Hold()
		t.server.Kill()
		if err := t.prepare(ctx, work{doing: "nodes cut off", want: l.nodes, done: func() int { return l.nodes - t.fleet.Synced() }}); err != nil {
			return err
		}
		err := t.measure(ctx, work{doing: "nodes back", want: l.nodes, done: t.fleet.InTouch, act: func(ctx context.Context) error {
			defer release()
			if err := t.server.Launch(); err != nil {
				return err
			}
			return awaitListener(ctx, t.server.RPCAddr)
		}})
		if err != nil {
			return err
		}
		return t.audit(ctx, l.allocs(), 0)
	}}
}

func awaitListener(ctx context.Context, addr string) error {
	for ctx.Err() == nil {
		if conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr); err == nil {
			return conn.Close()
		}
		time.Sleep(pollEvery)
	}
	return context.Cause(ctx)
}

// die ends a tenth of the nodes, and measures from then until their allocations run elsewhere.
func die(scale float64) plan {
	l := loadOf(100, max(scale, 0.002)) // fewer than ten nodes would leave no room
	victims := l.nodes / 10
	// By default a large fleet's deadlines stretch to minutes, over which the server would notice the deaths one by one.
	ttl := time.Duration(min(max(scale, 0.1), 1) * float64(10*time.Second)).Round(time.Second)
	settings := fmt.Sprintf("min_heartbeat_ttl = %q\nheartbeat_grace = %q\nmax_heartbeats_per_second = %d", ttl, max(ttl, 3*time.Second), l.nodes)
	return plan{size: fmt.Sprintf("%s of the nodes, with %s", report.Count(victims), l), run: func(ctx context.Context, t *trial) error {
		if err := t.settle(ctx, l, settings); err != nil {
			return err
		}
		t.result.Killed = t.fleet.Kill(victims)
		spared := int(t.fleet.Running.Load())
		replaced := func() int { return int(t.fleet.Running.Load()) - spared }
		if err := t.measure(ctx, work{doing: "allocations replaced", want: l.allocs() - spared, done: replaced}); err != nil {
			return err
		}
		return t.audit(ctx, l.allocs(), 0)
	}}
}

// dispatch sends all its requests at once, each on its own connection, and measures until all children are reported complete.
func dispatch(scale float64) plan {
	nodes, children := scaled(5000, scale), scaled(10_000, scale)
	return plan{size: fmt.Sprintf("%s dispatches on %s nodes", report.Count(children), report.Count(nodes)), run: func(ctx context.Context, t *trial) error {
		if err := t.startServer(ctx, ""); err != nil {
			return err
		}
		t.newFleet(nodes, children, false)
		if err := t.prepare(ctx, t.joining()); err != nil {
			return err
		}
		if err := t.register(ctx, parameterized("parent")); err != nil {
			return err
		}
		crowd := t.user.crowd(children)
		defer crowd.client.CloseIdleConnections()
		err := t.measure(ctx, work{
			doing: "children complete", want: children, done: func() int { return int(t.fleet.Complete.Load()) },
			act: func(ctx context.Context) error {
				return each(ctx, children, children, func(ctx context.Context, _ int) error {
					return crowd.put(ctx, "/v1/job/parent/dispatch", api.JobDispatchRequest{JobID: "parent", Payload: make([]byte, 256)})
				})
			},
		})
		if err != nil {
			return err
		}
		return t.audit(ctx, 0, children)
	}}
}
