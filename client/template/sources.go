package template

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"

	"github.com/hashicorp/consul-template/dependency"
	nomad "github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/client/consul"
	"github.com/drover-sched/drover/client/setup"
	"github.com/drover-sched/drover/internal/model"
)

// connector returns a client for one kind of lookup. Its queries end with ctx.
type connector func(ctx context.Context, kind dependency.Type) (*dependency.ClientSet, error)

// sources is what all the lookups of a client share.
type sources struct {
	api       http.Handler
	consul    *consul.Agent
	lendToken bool
}

// as returns the connector of one task. Without an identity, its requests carry no token.
//
// A ClientSet only takes clients that it makes itself, from the agent's
// environment and with no way to cancel a query. So ours are copied over them.
func (s *sources) as(namespace string, identity setup.TokenSource, consulToken func() model.Credential) connector {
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
			client, err := s.consul.Client(ctx, s.consulToken(consulToken))
			if err := cmp.Or(err, set.CreateConsulClient(&dependency.CreateConsulClientInput{})); err != nil {
				return nil, err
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

// consulToken returns the source of a task's token, given its own, which may be nil.
func (s *sources) consulToken(own func() model.Credential) func() model.Credential {
	switch {
	case own != nil:
		return own
	case s.lendToken:
		return s.consul.Token
	}
	return func() model.Credential { return "" }
}
