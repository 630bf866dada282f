package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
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
func withMutualTLS(t *testing.T, a *harness.Agent, dir, role string) {
	file := func(name string) string { return filepath.Join(dir, name+".pem") }
	a.Config += fmt.Sprintf(`tls {
  http = true
  rpc  = true
  verify_server_hostname = true
  verify_https_client    = true
  ca_file   = %q
  cert_file = %q
  key_file  = %q
}
`, file("nomad-agent-ca"), file("global-"+role+"-nomad"), file("global-"+role+"-nomad-key"))
	var err error
	a.API, err = api.NewClient(&api.Config{Address: "https://" + a.HTTPAddr, TLSConfig: &api.TLSConfig{
		CACert: file("nomad-agent-ca"), ClientCert: file("global-cli-nomad"), ClientKey: file("global-cli-nomad-key"),
	}})
	must.NoError(t, err)
}

func TestPinnedBatchJobsRunAfterEachRestartOfTheServer(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	r := &rig{t: t, server: harness.New(t, harness.Options{Server: true})}
	r.client = harness.New(t, harness.Options{Client: true, Join: []string{r.server.RPCAddr}, Config: reportedClient})
	r.server.Run("tls", "ca", "create")
	for _, role := range []string{"-server", "-client", "-cli"} {
		r.server.Run("tls", "cert", "create", role)
	}
	withMutualTLS(t, r.server, r.server.Dir, "server")
	withMutualTLS(t, r.client, r.server.Dir, "client")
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
