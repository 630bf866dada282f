package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

// rpcTLS makes a certificate for a role in the authority's directory, and returns a tls block that uses it.
func rpcTLS(t *testing.T, authority *harness.Agent, role string) string {
	t.Helper()
	stem := filepath.Join(authority.Dir, "global-"+role+"-nomad")
	must.NoError(t, os.RemoveAll(stem+".pem"))
	must.NoError(t, os.RemoveAll(stem+"-key.pem"))
	authority.Run("tls", "cert", "create", "-"+role)
	return fmt.Sprintf("tls {\nrpc = true\nverify_server_hostname = true\nca_file = %q\ncert_file = %q\nkey_file = %q\n}\n",
		filepath.Join(authority.Dir, "nomad-agent-ca.pem"), stem+".pem", stem+"-key.pem")
}

func TestAClusterChecksCertificateNamesAndSurvivesAReload(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t) // it reads the log, and Nomad drops its connections at a reload
	authority := harness.New(t, harness.Options{})
	authority.Run("tls", "ca", "create")
	c := harness.StartCluster(t, 3, 0, rpcTLS(t, authority, "server"))
	client := c.AddClient(harness.Options{Config: rpcTLS(t, authority, "client")})
	alloc := c.Servers[0].RunJob(harness.Service("talker", "echo hello; exec sleep 600"))

	impostor := harness.New(t, harness.Options{Client: true, Join: []string{c.Servers[0].RPCAddr}, Config: rpcTLS(t, authority, "cli")})
	impostor.Launch()
	harness.WaitForText(t, "cli.global.nomad", c.Servers[0].Log)
	nodes, _, err := client.API.Nodes().List(nil)
	must.NoError(t, err)
	must.Len(t, 1, nodes)

	// No new connection could pass between the authorities, so whatever works has survived.
	next := harness.New(t, harness.Options{})
	next.Run("tls", "ca", "create")
	for _, server := range c.Servers {
		harness.WaitForText(t, "hello", func() string { return server.Stdout(alloc) })
	}
	renewed := rpcTLS(t, next, "server")
	for _, server := range c.Servers {
		server.WriteFile("test.hcl", renewed)
		server.Signal(syscall.SIGHUP)
		harness.WaitForText(t, "reloaded", server.Log)
	}
	client.RunJob(harness.Service("later", "exec sleep 600"))
	c.AddClient(harness.Options{Config: rpcTLS(t, next, "client")})
}
