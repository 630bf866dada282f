package e2e

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

// This is the set-up of hashicorp/nomad#26083, where a ready node took no work after its server restarted.

const reportedClient = `
advertise {
  http = "127.0.0.1",
  rpc  = "127.0.0.1",
  serf = "127.0.0.1",
}
plugin "usb-device" {
  config {
    enabled = true
  }
}
`

const reportedJob = `{"Job": {
  "ID": %q, "Type": "batch", "Datacenters": ["dc1"],
  "Constraints": [{"LTarget": "${node.unique.id}", "Operand": "=", "RTarget": %q}],
  "TaskGroups": [{
    "Name": "group", %s,
    "Tasks": [{"Name": "task", "Driver": "raw_exec", "Config": {"command": "/bin/sh", "args": ["-c", "true"]}}]
  }]
}}`

// withMutualTLS gives an agent that has not started a certificate for role, from the authority in dir.
func TestPinnedBatchJobsRunAfterEachRestartOfTheServer(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	r := &rig{t: t, server: harness.New(t, harness.Options{Server: true})}
	r.client = harness.New(t, harness.Options{Client: true, Join: []string{r.server.RPCAddr}, Config: reportedClient})
	ca := harness.NewAuthority(t)
	r.server.UseTLS(ca)
	r.client.UseTLS(ca)
	r.server.Start()
	r.client.Start()
	must.StrContains(t, r.client.Log(), "usb-device")
	node := r.waitForNode(api.NodeStatusReady)

	run := func(id, setting string) (warnings string) {
		var reply api.JobRegisterResponse
		_, err := r.server.API.Raw().Write("/v1/jobs", json.RawMessage(fmt.Sprintf(reportedJob, id, node.ID, setting)), &reply, nil)
		must.NoError(t, err)
		r.server.WaitForAllocs(id, api.AllocClientStatusComplete, 1)
		return reply.Warnings
	}
	for restarts := range 4 {
		if restarts > 0 {
			r.server.Kill()
			r.server.Start()
		}
		r.inTime(func() {
			must.StrContains(t, run(fmt.Sprint("retired-", restarts), `"StopAfterClientDisconnect": 1000000`), "stop_after_client_disconnect")
			must.Eq(t, "", run(fmt.Sprint("current-", restarts), `"Disconnect": {"StopOnClientAfter": 1000000}`))
		})
	}
}
