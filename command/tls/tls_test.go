package tls

import (
	"os"
	"strings"
	"testing"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/command/cmd"
)

func TestCreateAndShow(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, step := range []struct {
		line string
		code int
		says string
	}{
		{"cert create -server", 1, "nomad-agent-ca.pem"},
		{"ca create -name-constraint", 0, "nomad-agent-ca-key.pem"},
		{"ca create", 1, "already exists"},
		{"ca info nomad-agent-ca.pem", 0, "localhost"},
		{"cert create -server -cli", 1, "exactly one"},
		{"cert create -client -region eu -additional-ipaddress ::1", 0, "eu-client-nomad.pem"},
		{"cert info eu-client-nomad.pem", 0, "[client.eu.nomad localhost]"},
		{"cert info eu-client-nomad-key.pem", 1, "no certificate"},
	} {
		var out strings.Builder
		code := cmd.Tree{Commands: Commands}.Run(t.Context(), strings.Fields("tls "+step.line), cmd.Streams{Out: &out, Err: &out})
		must.Eq(t, step.code, code, must.Sprint(step.line))
		must.StrContains(t, out.String(), step.says)
	}
	key, err := os.Stat("eu-client-nomad-key.pem")
	must.NoError(t, err)
	must.Eq(t, 0o600, key.Mode().Perm())
}
