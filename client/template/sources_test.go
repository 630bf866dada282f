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

	for want, settings := range map[string]Consul{
		"me a:b ":         {CAFile: authority, Token: "own"},
		"me a:b own":      {CAFile: authority, Token: "own", LendToken: true},
		"me a:b from-env": {Verify: new(false), LendToken: true},
	} {
		settings.Address, settings.TLS, settings.Auth = server.Listener.Addr().String(), new(true), "me:a:b"
		clients, err := newSources(settings, nil).as("", nil)(t.Context(), dependency.TypeConsul)
		must.NoError(t, err)
		services, _, err := clients.Consul().Catalog().Services(nil)
		must.NoError(t, err)
		must.MapContainsKey(t, services, want)
	}
}
