package template

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/hashicorp/consul-template/dependency"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/client/consul"
	"github.com/drover-sched/drover/internal/model"
)

func TestConsulGetsTheAgentsTokenOnlyIfItIsLent(t *testing.T) {
	t.Setenv("CONSUL_HTTP_TOKEN", "from-env")
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		w.Header().Set("X-Consul-Index", "1")
		w.Header().Set("X-Consul-LastContact", "0")
		fmt.Fprintf(w, `{"%s %s %s": []}`, user, password, r.Header.Get("X-Consul-Token"))
	}))
	defer server.Close()
	authority := filepath.Join(t.TempDir(), "ca.pem")
	must.NoError(t, os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))

	for want, c := range map[string]struct {
		settings consul.Settings
		lend     bool
		task     func() model.Credential
	}{
		"me a:b ":         {settings: consul.Settings{CAFile: authority, Token: "own"}},
		"me a:b own":      {settings: consul.Settings{CAFile: authority, Token: "own"}, lend: true},
		"me a:b from-env": {settings: consul.Settings{Verify: new(false)}, lend: true},
		"me a:b task":     {settings: consul.Settings{CAFile: authority}, lend: true, task: func() model.Credential { return "task" }},
	} {
		c.settings.Address, c.settings.TLS, c.settings.Auth = server.Listener.Addr().String(), new(true), "me:a:b"
		from := sources{consul: consul.New(c.settings), lendToken: c.lend}
		clients, err := from.as("", nil, c.task)(t.Context(), dependency.TypeConsul)
		must.NoError(t, err)
		services, _, err := clients.Consul().Catalog().Services(nil)
		must.NoError(t, err)
		must.MapContainsKey(t, services, want)
	}
}
