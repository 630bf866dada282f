package scenario

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"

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
	client *agent.Agent // a real one, which is then the agent that is measured
	user   *user
	fleet  *fleet.Fleet // nil if there are no simulated nodes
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
	t.user = newUser(t.server.URL)
	return t.prepare(ctx, work{doing: "servers ready", want: 1, done: func() int {
		var set struct{ Keys []struct{} }
		if t.user.try(ctx, http.MethodGet, "/.well-known/jwks.json", nil, &set) != nil {
			return 0
		}
		return min(len(set.Keys), 1)
	}})
}

// usage reads what the measured agent uses.
func (t *trial) usage() agent.Usage {
	if t.client != nil {
		return t.client.UsageWithHelpers()
	}
	return t.server.Usage()
}

func (t *trial) close() (err error) {
	if t.client != nil {
		err = t.client.Close()
	}
	if t.fleet != nil {
		t.fleet.Stop()
	}
	if t.server == nil {
		return err
	}
	t.user.client.CloseIdleConnections()
	return errors.Join(err, t.server.Close())
}

// newFleet makes nodes that allocs allocations fill to four fifths.
func (t *trial) newFleet(nodes, allocs int, signed bool) {
	slots := (allocs*5 + nodes*4 - 1) / (nodes * 4)
	t.fleet = fleet.New(fleet.Config{
		Server: t.server.RPCAddr, Slots: slots, Signed: signed,
		Patient: t.result.Side == report.Nomad, Trouble: t.user.trouble,
	}, nodes)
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
