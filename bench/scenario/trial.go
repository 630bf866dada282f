package scenario

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/bench/agent"
	"github.com/drover-sched/drover/bench/fleet"
	"github.com/drover-sched/drover/bench/report"
)

// joinWindow is how many nodes join at a time, outside a storm.
const joinWindow = 64

// trial is one run of a case against one binary, on a server of its own.
type trial struct {
	Options
	binary string
	result *report.Result

	server *agent.Agent
	user   *user
	fleet  *fleet.Fleet // nil if there are no simulated nodes
	// usage reads what the measured agent uses.
	usage func() agent.Usage
}

// path names one of the trial's files in the output directory.
func (t *trial) path(suffix string) string {
	return filepath.Join(t.Out, strings.ToLower(t.result.Case+"."+string(t.result.Side))+"."+suffix)
}

// startServer adds settings to the server block, and waits until the server can sign identities.
func (t *trial) startServer(ctx context.Context, settings string) (err error) {
	config := "server {\nenabled = true\nbootstrap_expect = 1\n" + settings + "\n}\n"
	if t.server, err = agent.Start(t.binary, config, t.path("log")); err != nil {
		return err
	}
	t.user, t.usage = newUser(t.server.URL), t.server.Usage
	return t.prepare(ctx, work{doing: "server starting", want: 1, done: func() int {
		var set struct{ Keys []struct{} }
		if t.user.try(ctx, http.MethodGet, "/.well-known/jwks.json", nil, &set) != nil {
			return 0
		}
		return len(set.Keys)
	}})
}

func (t *trial) close() error {
	if t.fleet != nil {
		t.fleet.Stop()
	}
	if t.server == nil {
		return nil
	}
	t.user.client.CloseIdleConnections()
	return t.server.Close()
}

// newFleet makes nodes that allocs allocations fill to four fifths.
func (t *trial) newFleet(nodes, allocs int, signed bool) {
	slots := (allocs*5 + nodes*4 - 1) / (nodes * 4)
	t.fleet = fleet.New(fleet.Config{Server: t.server.RPCAddr, Slots: slots, Signed: signed}, nodes)
}

func (t *trial) joining() work {
	return work{
		doing: "nodes joined", want: len(t.fleet.IDs()), done: t.fleet.InTouch,
		act: func(ctx context.Context) error { return t.fleet.Start(ctx, joinWindow) },
	}
}

// placing submits the services of a load, and is done when the nodes have reported them all running.
func (t *trial) placing(l load) work {
	return work{
		doing: "allocations running", want: l.allocs(), done: func() int { return int(t.fleet.Running.Load()) },
		act: func(ctx context.Context) error {
			return each(ctx, l.jobs, connections, func(ctx context.Context, i int) error {
				return t.register(ctx, service(fmt.Sprintf("service-%d", i), l.count, l.signed))
			})
		},
	}
}

func (t *trial) register(ctx context.Context, job *api.Job) error {
	return t.user.put(ctx, "/v1/jobs", api.JobRegisterRequest{Job: job})
}

// confirm waits until the server's own summaries have as many allocations running, and at least
// as many complete, as the trial was after. It keeps a mistake of the nodes from passing for a result.
func (t *trial) confirm(ctx context.Context, running, complete int) error {
	if !t.result.Finished() {
		return nil
	}
	var sum api.TaskGroupSummary
	err := t.prepare(ctx, work{doing: "counts confirmed", want: 1, done: func() int { return 1 }, act: func(ctx context.Context) error {
		for {
			var jobs []*api.JobListStub
			if err := t.user.get(ctx, "/v1/jobs", &jobs); err != nil {
				return err
			}
			if sum = total(jobs); sum.Running == running && sum.Complete >= complete {
				return nil
			}
			time.Sleep(time.Second)
		}
	}})
	if errors.Is(err, errLimit) {
		return fmt.Errorf("the server counts %d running and %d complete, not %d and %d", sum.Running, sum.Complete, running, complete)
	}
	return err
}

func total(jobs []*api.JobListStub) (sum api.TaskGroupSummary) {
	for _, job := range jobs {
		if job.JobSummary != nil {
			for _, group := range job.JobSummary.Summary {
				sum.Running += group.Running
				sum.Complete += group.Complete
			}
		}
	}
	return sum
}

// countDown records how many nodes the server has ever marked down, by their events.
func (t *trial) countDown(ctx context.Context) error {
	if !t.result.Finished() { // the server is still at work, and may be too busy to say
		return nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, t.Limit, errLimit)
	defer cancel()
	down := 0
	for _, id := range t.fleet.IDs() {
		var node struct{ Events []struct{ Message string } }
		if err := t.user.get(ctx, "/v1/node/"+id, &node); err != nil {
			return err
		}
		for _, event := range node.Events {
			if event.Message == "Node heartbeat missed" {
				down++
				break
			}
		}
	}
	t.result.MarkedDown = &down
	return nil
}
