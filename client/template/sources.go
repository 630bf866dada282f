package template

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/hashicorp/consul-template/dependency"
	consul "github.com/hashicorp/consul/api"
	nomad "github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/client/setup"
)

// connector returns a client for one kind of lookup. Its queries end with ctx.
type connector func(ctx context.Context, kind dependency.Type) (*dependency.ClientSet, error)

// sources is what all the lookups of a client share.
type sources struct {
	api       http.Handler
	consul    func() (*consul.Config, error)
	lendToken bool
}

func newSources(settings Consul, api http.Handler) *sources {
	return &sources{api: api, consul: sync.OnceValues(settings.resolve), lendToken: settings.LendToken}
}

// as returns the connector of one task. Without an identity, its requests carry no token.
//
// A ClientSet only takes clients that it makes itself, from the agent's
// environment and with no way to cancel a query. So ours are copied over them.
func (s *sources) as(namespace string, identity setup.TokenSource) connector {
	return func(ctx context.Context, kind dependency.Type) (*dependency.ClientSet, error) {
		set := dependency.NewClientSet()
		switch kind {
		case dependency.TypeNomad:
			client, err := nomad.NewClient(&nomad.Config{
				Address: "http://agent", Namespace: namespace, HttpClient: &http.Client{Transport: s.toAgent(ctx, identity)},
			})
			if err := cmp.Or(err, set.CreateNomadClient(&dependency.CreateNomadClientInput{Address: "http://agent"})); err != nil {
				return nil, err
			}
			overwrite(set.Nomad(), client)
		case dependency.TypeConsul:
			client, err := s.consulClient(ctx)
			if err := cmp.Or(err, set.CreateConsulClient(&dependency.CreateConsulClientInput{})); err != nil {
				return nil, fmt.Errorf("the agent's consul block: %w", err)
			}
			overwrite(set.Consul(), client)
		case dependency.TypeLocal, dependency.TypeVault:
		}
		return set, nil
	}
}

// overwrite copies a client that has not been used, so its locks are free.
func overwrite[Client any](old, with *Client) { *old = *with }

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

func (s *sources) toAgent(ctx context.Context, identity setup.TokenSource) roundTripper {
	return func(req *http.Request) (_ *http.Response, err error) {
		req = req.Clone(ctx)
		req.Body = http.NoBody
		req.Header.Del("Accept-Encoding")
		if identity != nil {
			token, err := identity.Token(ctx)
			if err != nil {
				return nil, fmt.Errorf("getting the task's identity: %w", err)
			}
			req.Header.Set("X-Nomad-Token", string(token))
		}
		defer func() { // as an http.Server would
			if reason := recover(); reason != nil {
				err = fmt.Errorf("the agent's API failed: %v", reason)
			}
		}()
		reply := &recorder{header: http.Header{}}
		if s.api.ServeHTTP(reply, req); ctx.Err() != nil {
			return nil, ctx.Err()
		}
		status := cmp.Or(reply.status, http.StatusOK)
		return &http.Response{StatusCode: status, Header: reply.header, Body: io.NopCloser(&reply.Buffer), ContentLength: -1, Request: req}, nil
	}
}

// recorder is an http.ResponseWriter in memory.
type recorder struct {
	bytes.Buffer
	header http.Header
	status int
}

func (r *recorder) Header() http.Header    { return r.header }
func (r *recorder) WriteHeader(status int) { r.status = cmp.Or(r.status, status) }

func (s *sources) consulClient(ctx context.Context) (*consul.Client, error) {
	shared, err := s.consul()
	if err != nil {
		return nil, err
	}
	config := *shared
	config.HttpClient = &http.Client{Transport: roundTripper(func(req *http.Request) (*http.Response, error) {
		if req = req.Clone(ctx); !s.lendToken {
			req.Header.Del("X-Consul-Token")
		}
		return shared.HttpClient.Transport.RoundTrip(req)
	})}
	return consul.NewClient(&config)
}

// resolve returns the settings of Consul's client, with the connections that all lookups share.
func (c Consul) resolve() (*consul.Config, error) {
	config := consul.DefaultConfig()
	config.Address, config.Namespace = cmp.Or(c.Address, config.Address), cmp.Or(c.Namespace, config.Namespace)
	if c.Token != "" {
		config.Token, config.TokenFile = string(c.Token), ""
	}
	if c.Auth != "" {
		user, password, _ := strings.Cut(string(c.Auth), ":")
		config.HttpAuth = &consul.HttpBasicAuth{Username: user, Password: password}
	}
	if c.TLS != nil {
		config.Scheme = map[bool]string{true: "https", false: "http"}[*c.TLS]
	}
	tls := &config.TLSConfig
	if c.Verify != nil {
		tls.InsecureSkipVerify = !*c.Verify
	}
	tls.CAFile, tls.CertFile, tls.KeyFile = cmp.Or(c.CAFile, tls.CAFile), cmp.Or(c.CertFile, tls.CertFile), cmp.Or(c.KeyFile, tls.KeyFile)
	_, err := consul.NewClient(config) // it completes config: the scheme, a Unix socket, HttpClient
	return config, err
}
