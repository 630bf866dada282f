package tlsconfig

import (
	"crypto/tls"
	"crypto/x509/pkix"
	"errors"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/pki"
)

func newCA(t *testing.T) pki.Pair {
	ca, err := pki.NewCA(pkix.Name{}, nil, time.Now().Add(time.Hour))
	must.NoError(t, err)
	return ca
}

// holder is an agent of the region eu with a certificate for name.
func holder(t *testing.T, issuer, trusted pki.Pair, name string, strict bool) (*Source, Settings) {
	pair, err := issuer.Issue([]string{name}, nil, time.Now().Add(time.Hour))
	must.NoError(t, err)
	write := func(content []byte) string {
		path := filepath.Join(t.TempDir(), "pem")
		must.NoError(t, os.WriteFile(path, content, 0o600))
		return path
	}
	settings := Settings{
		Region: "eu", HTTP: true, RPC: true, VerifyServerHostname: strict, VerifyHTTPSClient: strict,
		CAFile: write(trusted.Cert), CertFile: write(pair.Cert), KeyFile: write(pair.Key),
	}
	source, err := New(settings)
	must.NoError(t, err)
	return source, settings
}

func connects(t *testing.T, dialer, listener *tls.Config) bool {
	ln, err := tls.Listen("tcp", "127.0.0.1:0", listener)
	must.NoError(t, err)
	defer ln.Close()
	raw, err := net.Dial("tcp", ln.Addr().String())
	must.NoError(t, err)
	defer raw.Close()
	accepted, err := ln.Accept()
	must.NoError(t, err)
	defer accepted.Close()
	result := make(chan error)
	go func() { result <- accepted.(*tls.Conn).Handshake() }()
	return errors.Join(tls.Client(raw, dialer).Handshake(), <-result) == nil
}

func TestRPCNames(t *testing.T) {
	ca := newCA(t)
	for _, c := range []struct {
		from, to   string
		strict, ok bool
	}{
		{"client.eu.nomad", "server.eu.nomad", true, true},
		{"server.us.nomad", "server.eu.nomad", true, true},
		{"client.us.nomad", "server.eu.nomad", true, false},
		{"cli.eu.nomad", "server.eu.nomad", true, false},
		{"server.nomad", "server.eu.nomad", true, false},
		{"client.eu.nomad", "client.eu.nomad", true, false},
		{"client.eu.nomad", "server.us.nomad", true, false},
		{"anyone", "anything", false, true},
	} {
		from, _ := holder(t, ca, ca, c.from, c.strict)
		to, _ := holder(t, ca, ca, c.to, c.strict)
		must.Eq(t, c.ok, connects(t, from.RPCDialer(), to.RPCListener()), must.Sprint(c))
	}
}

func TestAnotherAuthorityIsRefused(t *testing.T) {
	ca := newCA(t)
	for _, strict := range []bool{true, false} {
		member, _ := holder(t, ca, ca, "server.eu.nomad", strict)
		stranger, _ := holder(t, newCA(t), ca, "server.eu.nomad", strict)
		node, _ := holder(t, ca, ca, "client.eu.nomad", strict)
		must.False(t, connects(t, stranger.RPCDialer(), member.RPCListener()))
		must.False(t, connects(t, member.RPCDialer(), stranger.RPCListener()))
		must.Eq(t, !strict, connects(t, stranger.NodeDialer(), node.HTTPSListener()))
	}
}

func TestReload(t *testing.T) {
	oldCA, ca := newCA(t), newCA(t)
	server, _ := holder(t, oldCA, oldCA, "server.eu.nomad", true)
	_, renewed := holder(t, ca, ca, "server.eu.nomad", true)
	client, _ := holder(t, ca, ca, "client.eu.nomad", true)
	must.NoError(t, server.Reload(renewed))
	renewed.MinVersion = "ssl3"
	must.ErrorContains(t, server.Reload(renewed), "tls_min_version")
	must.True(t, connects(t, client.RPCDialer(), server.RPCListener()))
}
