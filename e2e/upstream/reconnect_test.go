package upstream

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

const briskHeartbeats = "server {\n min_heartbeat_ttl = \"2s\"\n}\n"

// idle has no deployment, whose writes would wake a client by accident.
func idle(id string) *api.Job {
	job := harness.Service(id, "exec sleep 600")
	job.TaskGroups[0].Update.MaxParallel = new(0)
	return job
}

// newWork submits a job, and looks at what becomes of it.
func newWork(server *harness.Agent) func() string {
	server.Register(idle("new"))
	return func() string {
		nodes, _, err := server.API.Nodes().List(nil)
		if err != nil {
			return err.Error()
		} else if len(nodes) == 0 {
			return "no node"
		}
		status := "not placed"
		for _, alloc := range allocsOf(server, "new") {
			status = alloc.ClientStatus
		}
		return fmt.Sprintf("node %s, new job %s", nodes[0].Status, status)
	}
}

func (l lab) serverAndClient() *harness.Agent {
	server := l.start(harness.Options{Server: true, Config: briskHeartbeats})
	l.start(harness.Options{Client: true, Join: []string{server.RPCAddr}})
	return server
}

func olderData(l lab) func() string {
	server := l.serverAndClient()
	server.RunJob(idle("first"))
	older := filepath.Join(server.Dir, "older")
	server.Kill()
	must.NoError(l.t, os.CopyFS(older, os.DirFS(server.DataDir())))
	server.Start()
	for range 50 {
		_, _, err := server.API.Jobs().ForceEvaluate("first", nil)
		must.NoError(l.t, err)
	}
	server.RunJob(idle("second"))
	server.Kill()
	must.NoError(l.t, os.RemoveAll(server.DataDir()))
	must.NoError(l.t, os.Rename(older, server.DataDir()))
	server.Start()
	return newWork(server)
}

func newAddress(l lab) func() string {
	server := harness.New(l.t, harness.Options{Server: true, Binary: l.binary})
	balancer := harness.NewProxy(l.t, server.RPCAddr)
	listenOn := func(port int) {
		server.Config = briskHeartbeats + fmt.Sprintf("ports {\n rpc = %d\n}\n", port)
		balancer.Retarget(fmt.Sprintf("127.0.0.1:%d", port))
		server.Start()
	}
	listenOn(harness.FreePort(l.t))
	l.start(harness.Options{Client: true, Join: []string{balancer.Addr}})
	server.RunJob(idle("first"))
	server.Kill()
	listenOn(harness.FreePort(l.t))
	return newWork(server)
}
