package services

import (
	"cmp"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/drover-sched/drover/client/lifecycle"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/version"
)

// maxOutput bounds how much of a response's body becomes a check's output.
const maxOutput = 3 << 10

// Check is a check with its references resolved.
type Check struct {
	// Labels are the fields that all of its results have.
	Labels model.CheckResult
	// UpSince changes when the checked tasks start or stop, and so begins the schedule anew.
	UpSince           time.Time
	Interval, Timeout time.Duration

	// Address is a host and a port, unless Fault says why there is none.
	Address, Fault string
	// HTTP is nil for a check that only connects.
	HTTP *Request
	// Consul is nil for a check that the client runs for the servers' catalogue.
	Consul *Followed
}

// Request is what an HTTP check sends.
type Request struct {
	Method, Scheme, Path, Body string
	Header                     http.Header
	SkipVerify                 bool
}

func resolveChecks(m lifecycle.Machine, scopeOf func(owner string) Scope) (checks []Check) {
	alloc := m.Wish.Alloc
	for _, spec := range alloc.Checks() {
		if spec.Service.Provider != model.ProviderNomad || hasTask(m, spec.Owner, func(t lifecycle.Task) bool { return t.Phase == lifecycle.Dead }) {
			continue
		}
		scope := scopeOf(spec.Owner)
		check := Check{
			Labels: model.CheckResult{
				ID: spec.ID, Check: scope.Expand(spec.Name), Service: scope.Expand(spec.Service.Name),
				Group: alloc.Name, Task: spec.Owner, Mode: spec.Mode(),
			},
			UpSince: m.UpSince(spec.Owner), Interval: spec.Interval, Timeout: spec.Timeout,
		}
		var err error
		if check.Address, err = checkAddress(m, spec, scope); err != nil {
			check.Fault = err.Error()
		}
		if spec.Kind() == model.CheckHTTP {
			check.HTTP = resolveRequest(spec.ServiceCheck, scope)
		}
		// Failing for want of a variable that is on its way could restart a sound task.
		if !scope.Partial || check.UpSince.IsZero() || !check.hasReferences() {
			checks = append(checks, check)
		}
	}
	return checks
}

// checkAddress returns the host and port that a check connects to.
func checkAddress(m lifecycle.Machine, spec model.AllocCheck, scope Scope) (string, error) {
	label := scope.Expand(cmp.Or(spec.PortLabel, spec.Service.PortLabel))
	host, port, err := locateCheck(m, spec.Owner, scope.Expand(spec.Service.Address), spec.AddressMode, label)
	if err != nil {
		return "", err
	}
	return net.JoinHostPort(host, strconv.Itoa(port)), nil
}

func resolveRequest(spec *model.ServiceCheck, scope Scope) *Request {
	r := &Request{
		Method: cmp.Or(strings.ToUpper(scope.Expand(spec.Method)), http.MethodGet), Scheme: cmp.Or(scope.Expand(spec.Protocol), "http"),
		Path: scope.Expand(spec.Path), Body: spec.Body, Header: http.Header{}, SkipVerify: spec.TLSSkipVerify,
	}
	for name, values := range spec.Header {
		r.Header[http.CanonicalHeaderKey(scope.Expand(name))] = scope.expandAll(values)
	}
	return r
}

func (c Check) hasReferences() bool {
	texts := []string{c.Address, c.Fault}
	if c.HTTP != nil {
		texts = append(texts, c.HTTP.Scheme, c.HTTP.Path)
		for _, values := range c.HTTP.Header {
			texts = append(texts, values...)
		}
	}
	return anyReference(texts...)
}

func (c Check) result(status model.CheckStatus, output string) *model.CheckResult {
	result := c.Labels
	result.Status, result.Output, result.Timestamp = status, output, time.Now().Unix()
	return &result
}

// probe runs the check once, on a connection of its own.
func (c Check) probe(ctx context.Context) *model.CheckResult {
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	switch {
	case c.Fault != "":
		return c.result(model.CheckFailure, c.Fault)
	case c.HTTP != nil:
		return c.probeHTTP(ctx)
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", c.Address)
	if err != nil {
		return c.result(model.CheckFailure, err.Error())
	}
	conn.Close()
	return c.result(model.CheckSuccess, "nomad: tcp ok")
}

func (c Check) probeHTTP(ctx context.Context) *model.CheckResult {
	response, err := c.HTTP.send(ctx, c.Address)
	if err != nil {
		return c.result(model.CheckFailure, "nomad: "+err.Error())
	}
	defer response.Body.Close()
	result := c.result(model.CheckSuccess, "nomad: http ok")
	if result.StatusCode = response.StatusCode; result.StatusCode >= http.StatusBadRequest {
		result.Status = model.CheckFailure
	}
	if result.StatusCode != http.StatusOK {
		body, _ := io.ReadAll(io.LimitReader(response.Body, maxOutput)) // the status has decided; what arrived may explain it
		result.Output = string(body)
	}
	return result
}

func (r *Request) url(address string) (*url.URL, error) {
	path, err := url.Parse(r.Path)
	if err != nil {
		return nil, err
	}
	target := (&url.URL{Scheme: r.Scheme, Host: address}).ResolveReference(path)
	target.Scheme, target.Host = r.Scheme, address // a path such as //name is no way to another host
	return target, nil
}

// send follows redirects, and uses the agent's proxy settings, as Nomad does.
func (r *Request) send(ctx context.Context, address string) (*http.Response, error) {
	target, err := r.url(address)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, r.Method, target.String(), strings.NewReader(r.Body))
	if err != nil {
		return nil, err
	}
	request.Header, request.Host = r.Header.Clone(), r.Header.Get("Host")
	if request.UserAgent() == "" {
		request.Header.Set("User-Agent", "Nomad/"+version.Full)
	}
	client := http.Client{Transport: &http.Transport{
		Proxy:             http.ProxyFromEnvironment,
		DisableKeepAlives: true,
		TLSClientConfig:   &tls.Config{InsecureSkipVerify: r.SkipVerify},
	}}
	defer client.CloseIdleConnections() // ends a dial that outlived the request
	return client.Do(request)
}
