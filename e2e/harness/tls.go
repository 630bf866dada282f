package harness

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"path/filepath"
	"testing"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"
)

// Authority is a directory with the certificates of a CA, a server, a client and the command line.
type Authority string

// NewAuthority makes them with the binary.
func NewAuthority(t testing.TB) Authority {
	t.Helper()
	a := New(t, Options{})
	a.Run("tls", "ca", "create")
	for _, role := range []string{"-server", "-client", "-cli"} {
		a.Run("tls", "cert", "create", role)
	}
	return Authority(a.Dir)
}

func (ca Authority) files(role string) *api.TLSConfig {
	stem := filepath.Join(string(ca), "global-"+role+"-nomad")
	return &api.TLSConfig{CACert: filepath.Join(string(ca), "nomad-agent-ca.pem"), ClientCert: stem + ".pem", ClientKey: stem + "-key.pem"}
}

// UseTLS gives the agent mutual TLS on both ports from its next start, and has API, HTTP and the CLI speak it.
func (a *Agent) UseTLS(ca Authority) {
	a.t.Helper()
	a.authority = ca
	var err error
	a.API, err = api.NewClient(&api.Config{Address: a.URL(""), SecretID: a.Token, TLSConfig: ca.files("cli")})
	must.NoError(a.t, err)
}

const tlsConfig = `
tls {
  http                   = true
  rpc                    = true
  verify_server_hostname = true
  verify_https_client    = true
  ca_file                = %q
  cert_file              = %q
  key_file               = %q
}
`

func (a *Agent) tlsConfig() string {
	if a.authority == "" {
		return ""
	}
	files := a.authority.files("client")
	if a.Server {
		files = a.authority.files("server")
	}
	return fmt.Sprintf(tlsConfig, files.CACert, files.ClientCert, files.ClientKey)
}

func (a *Agent) tlsVariables() []string {
	if a.authority == "" {
		return nil
	}
	files := a.authority.files("cli")
	return []string{"NOMAD_CACERT=" + files.CACert, "NOMAD_CLIENT_CERT=" + files.ClientCert, "NOMAD_CLIENT_KEY=" + files.ClientKey}
}

// HTTPClient returns a client that the agent accepts, and that makes a connection for each request.
func (a *Agent) HTTPClient() *http.Client {
	a.t.Helper()
	client := plainClient()
	if a.authority != "" {
		client.Transport.(*http.Transport).TLSClientConfig = &tls.Config{MinVersion: tls.VersionTLS12}
		must.NoError(a.t, api.ConfigureTLS(client, a.authority.files("cli")))
	}
	return client
}
