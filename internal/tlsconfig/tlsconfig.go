// Package tlsconfig turns an agent's certificate files into the TLS settings of
// its listeners and dialers, and replaces them while the agent runs.
//
// A certificate says what its holder is by a name: server.<region>.nomad,
// client.<region>.nomad or cli.<region>.nomad.
package tlsconfig

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
)

// Settings are the agent's tls block, and its region.
type Settings struct {
	Region                    string
	HTTP, RPC                 bool
	CAFile, CertFile, KeyFile string
	// VerifyServerHostname makes RPC peers prove their role and region, not only their CA.
	VerifyServerHostname bool
	// VerifyHTTPSClient makes HTTP callers present a certificate of the CA.
	VerifyHTTPSClient bool
	// RPCUpgradeMode lets RPC peers connect without TLS too.
	RPCUpgradeMode bool
	MinVersion     string // "tls10" to "tls13"; "tls12" if empty
	CipherSuites   []string
}

// Source gives the TLS settings in force. Ask it anew for each connection, and
// do not change what it returns. A nil result means that TLS is off.
type Source struct{ current atomic.Pointer[configs] }

type configs struct {
	rpcListener, rpcDialer, httpsListener, nodeDialer *tls.Config
	verifiedRegion                                    string // empty unless RPC peers must prove their role
	allowPlainRPC                                     bool
}

// New reads the files that the settings name.
func New(settings Settings) (*Source, error) {
	s := &Source{}
	return s, s.Reload(settings)
}

// Reload reads the files again. After an error, what was in force remains so.
func (s *Source) Reload(settings Settings) error {
	loaded, err := load(settings)
	if err != nil {
		return fmt.Errorf("tls: %w", err)
	}
	s.current.Store(loaded)
	return nil
}

// RPCListener is for a server's RPC port.
func (s *Source) RPCListener() *tls.Config { return s.current.Load().rpcListener }

// RPCDialer is for connections to a server's RPC port.
func (s *Source) RPCDialer() *tls.Config { return s.current.Load().rpcDialer }

// HTTPSListener is for the HTTP port.
func (s *Source) HTTPSListener() *tls.Config { return s.current.Load().httpsListener }

// NodeDialer is for connections to another node's HTTP port.
func (s *Source) NodeDialer() *tls.Config { return s.current.Load().nodeDialer }

// AllowPlainRPC reports whether the RPC port also takes connections without TLS.
func (s *Source) AllowPlainRPC() bool { return s.current.Load().allowPlainRPC }

// HasRole reports whether an RPC peer may act as a "server" or "client" of this region.
// Unless names are verified, any holder of a certificate may.
func (s *Source) HasRole(cert *x509.Certificate, role string) bool {
	region := s.current.Load().verifiedRegion
	return region == "" || slices.Contains(namesOf(cert), Name(role, region))
}

func namesOf(cert *x509.Certificate) []string {
	return append([]string{cert.Subject.CommonName}, cert.DNSNames...)
}

func load(s Settings) (*configs, error) {
	c := &configs{allowPlainRPC: s.RPCUpgradeMode}
	if !s.HTTP && !s.RPC {
		return c, nil
	}
	base, err := baseConfig(s)
	if err != nil {
		return nil, err
	}
	if s.RPC {
		c.rpcListener, c.rpcDialer = listener(base, true), dialer(base, "")
		if s.VerifyServerHostname {
			c.verifiedRegion = s.Region
			c.rpcDialer = dialer(base, Name("server", s.Region))
			c.rpcListener.VerifyConnection = func(state tls.ConnectionState) error {
				return checkRPCPeer(state.PeerCertificates[0], s.Region)
			}
		}
	}
	if s.HTTP {
		c.httpsListener, c.nodeDialer = listener(base, s.VerifyHTTPSClient), dialer(base, Name("client", s.Region))
	}
	return c, nil
}

func baseConfig(s Settings) (*tls.Config, error) {
	if s.CertFile == "" || s.KeyFile == "" {
		return nil, errors.New("cert_file and key_file must be set")
	}
	pair, err := tls.LoadX509KeyPair(s.CertFile, s.KeyFile)
	if err != nil {
		return nil, fmt.Errorf("cert_file %s with key_file %s: %w", s.CertFile, s.KeyFile, err)
	}
	// An empty pool trusts nobody, where a nil one would trust the system's authorities.
	config := &tls.Config{Certificates: []tls.Certificate{pair}, RootCAs: x509.NewCertPool()}
	if s.CAFile != "" {
		pem, err := os.ReadFile(s.CAFile)
		if err != nil {
			return nil, fmt.Errorf("ca_file: %w", err)
		}
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("ca_file %s holds no certificate", s.CAFile)
		}
	} else if s.RPC || s.VerifyHTTPSClient {
		return nil, errors.New("ca_file must be set")
	}

	versions := map[string]uint16{"tls10": tls.VersionTLS10, "tls11": tls.VersionTLS11, "tls12": tls.VersionTLS12, "tls13": tls.VersionTLS13}
	if config.MinVersion = versions[cmp.Or(strings.ToLower(s.MinVersion), "tls12")]; config.MinVersion == 0 {
		return nil, fmt.Errorf("tls_min_version %q is not one of tls10, tls11, tls12 and tls13", s.MinVersion)
	}
	known := slices.Concat(tls.CipherSuites(), tls.InsecureCipherSuites())
	for _, name := range s.CipherSuites {
		// The names of the ChaCha20 suites used to lack the suffix.
		i := slices.IndexFunc(known, func(k *tls.CipherSuite) bool { return k.Name == name || k.Name == name+"_SHA256" })
		if i < 0 {
			return nil, fmt.Errorf("tls_cipher_suites: %q is not a cipher suite", name)
		}
		config.CipherSuites = append(config.CipherSuites, known[i].ID)
	}
	return config, nil
}

func listener(base *tls.Config, verifyPeer bool) *tls.Config {
	config := base.Clone()
	if verifyPeer {
		config.ClientAuth, config.ClientCAs = tls.RequireAndVerifyClientCert, base.RootCAs
	}
	return config
}

// dialer expects a certificate of the CA, for the name if there is one.
func dialer(base *tls.Config, name string) *tls.Config {
	config := base.Clone()
	if config.ServerName = name; name != "" {
		return config
	}
	// The library checks the chain only together with a name, so do that here.
	config.InsecureSkipVerify = true
	config.VerifyConnection = func(state tls.ConnectionState) error {
		options := x509.VerifyOptions{Roots: base.RootCAs, Intermediates: x509.NewCertPool()}
		for _, cert := range state.PeerCertificates[1:] {
			options.Intermediates.AddCert(cert)
		}
		_, err := state.PeerCertificates[0].Verify(options)
		return err
	}
	return config
}

// Name returns the name in the certificate of a "server", "client" or "cli".
func Name(role, region string) string { return role + "." + region + ".nomad" }

// checkRPCPeer admits this region's clients, and the servers of any region.
func checkRPCPeer(cert *x509.Certificate, region string) error {
	names := namesOf(cert)
	for _, name := range names {
		rest, isServer := strings.CutPrefix(name, "server.")
		if name == Name("client", region) || isServer && strings.HasSuffix(rest, ".nomad") {
			return nil
		}
	}
	return fmt.Errorf("the certificate is for %q, not for %s or a server", names, Name("client", region))
}
