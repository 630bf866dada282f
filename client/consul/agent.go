// Package consul is all that a Nomad agent does with the Consul agent beside it.
//
// Nothing here waits for Consul to be there, or complains that it is not, unless a job needs it.
package consul

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/drover-sched/drover/internal/model"
)

const (
	defaultTimeout = 5 * time.Second
	tokenHeader    = "X-Consul-Token"
)

// Settings say how to reach Consul. What is left empty is taken from the CONSUL_* variables.
type Settings struct {
	Address, Namespace string
	// Auth is "user" or "user:password".
	Auth, Token               model.Credential
	TLS, Verify               *bool
	CAFile, CertFile, KeyFile string
	// Timeout bounds a request, other than a template's.
	Timeout time.Duration
}

// Agent is the way to a Consul agent. Its methods are safe for concurrent use.
type Agent struct {
	settings Settings

	mu     sync.Mutex  // guards config
	config *api.Config // nil until the settings have been resolved
}

// New contacts nobody, and reads no file.
func New(settings Settings) *Agent {
	settings.Timeout = cmp.Or(settings.Timeout, defaultTimeout)
	return &Agent{settings: settings}
}

// resolve returns the settings of Consul's client, with the connections that all requests share.
func (a *Agent) resolve() (api.Config, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.config != nil {
		return *a.config, nil
	}
	s, config := a.settings, api.DefaultConfig()
	config.Address, config.Namespace = cmp.Or(s.Address, config.Address), cmp.Or(s.Namespace, config.Namespace)
	if s.Auth != "" {
		user, password, _ := strings.Cut(string(s.Auth), ":")
		config.HttpAuth = &api.HttpBasicAuth{Username: user, Password: password}
	}
	if s.TLS != nil {
		config.Scheme = map[bool]string{true: "https", false: "http"}[*s.TLS]
	}
	tls := &config.TLSConfig
	if s.Verify != nil {
		tls.InsecureSkipVerify = !*s.Verify
	}
	tls.CAFile, tls.CertFile, tls.KeyFile = cmp.Or(s.CAFile, tls.CAFile), cmp.Or(s.CertFile, tls.CertFile), cmp.Or(s.KeyFile, tls.KeyFile)
	if _, err := api.NewClient(config); err != nil { // it completes config: the scheme, a Unix socket, HttpClient, a token from a file
		return api.Config{}, fmt.Errorf("the agent's consul block: %w", err)
	}
	config.Token = cmp.Or(string(s.Token), config.Token)
	a.config = config
	return *config, nil
}

// Token returns the agent's own token, which may be empty.
func (a *Agent) Token() model.Credential {
	config, _ := a.resolve() // whatever the token is wanted for meets the same error
	return model.Credential(config.Token)
}

// Client returns a client whose requests end with ctx, and carry just the token that current gives.
func (a *Agent) Client(ctx context.Context, current func() model.Credential) (*api.Client, error) {
	config, err := a.resolve()
	if err != nil {
		return nil, err
	}
	shared := config.HttpClient.Transport
	config.HttpClient = &http.Client{Transport: transport(func(req *http.Request) (*http.Response, error) {
		req = req.Clone(ctx) // many of the library's calls take no context
		req.Header.Del(tokenHeader)
		if token := current(); token != "" && req.URL.Host == config.Address { // a redirect may lead elsewhere
			req.Header.Set(tokenHeader, string(token))
		}
		return shared.RoundTrip(req)
	})}
	return api.NewClient(&config)
}

type transport func(*http.Request) (*http.Response, error)

func (t transport) RoundTrip(req *http.Request) (*http.Response, error) { return t(req) }

// call makes requests, which together may take as long as the settings' timeout.
func call[Reply any](ctx context.Context, a *Agent, token model.Credential, ask func(*api.Client) (Reply, error)) (reply Reply, err error) {
	ctx, cancel := context.WithTimeout(ctx, a.settings.Timeout)
	defer cancel()
	client, err := a.Client(ctx, func() model.Credential { return token })
	if err != nil {
		return reply, err
	}
	return ask(client)
}

// do is call for requests without a reply.
func (a *Agent) do(ctx context.Context, token model.Credential, ask func(*api.Client) error) error {
	_, err := call(ctx, a, token, func(client *api.Client) (struct{}, error) { return struct{}{}, ask(client) })
	return err
}

// answerOf returns Consul's own word on a request that failed, which is zero if it gave none.
func answerOf(err error) api.StatusError {
	answer, _ := errors.AsType[api.StatusError](err)
	return answer
}
