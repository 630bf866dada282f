package cmd

import (
	"context"
	"crypto/tls"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/go-cleanhttp"
	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/internal/chance"
)

// busyRetries is how often a request is repeated while the servers are too busy for it.
const busyRetries = 4

// newClient is api.NewClient, with patience for busy servers unless they are behind a Unix socket.
// It completes config too, whose URL is not known before.
func newClient(config *api.Config) (*api.Client, error) {
	if strings.HasPrefix(config.Address, "unix:") {
		return api.NewClient(config)
	}
	transport := cleanhttp.DefaultPooledTransport()
	transport.TLSClientConfig, transport.ForceAttemptHTTP2 = &tls.Config{MinVersion: tls.VersionTLS12}, false
	// The api module accepts only an *http.Transport, so patience goes inside it and not around.
	transport.RegisterProtocol("http", &patience{transport})
	transport.RegisterProtocol("https", &patience{transport})
	config.HttpClient = &http.Client{Transport: transport}
	if err := api.ConfigureTLS(config.HttpClient, config.TLSConfig); err != nil {
		return nil, err
	}
	return api.NewClient(config)
}

// patience repeats a request that was answered 429 with Retry-After, which says that it had no effect.
// It is used by pointer, since net/http takes a struct of one field for its own HTTP/2 transport.
// Pauses double and are uneven, so that callers who were refused together do not return together.
type patience struct{ transport http.RoundTripper }

// attemptKey marks a request on its way back through the transport.
type attemptKey struct{}

func (p *patience) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx := req.Context()
	if ctx.Value(attemptKey{}) != nil {
		return nil, http.ErrSkipAltProtocol
	}
	attempt := req.WithContext(context.WithValue(ctx, attemptKey{}, true))
	for retries := 0; ; retries++ {
		resp, err := p.transport.RoundTrip(attempt)
		if err != nil || resp.StatusCode != http.StatusTooManyRequests || retries == busyRetries {
			return resp, err
		}
		seconds, err := strconv.ParseUint(resp.Header.Get("Retry-After"), 10, 4) // a long wait is the user's to decide on
		if err != nil || req.Body != nil && req.GetBody == nil {
			return resp, nil //nolint:nilerr // the refusal is the answer
		}
		resp.Body.Close()
		pause := time.Duration(seconds) * time.Second << retries
		select {
		case <-time.After(pause + chance.Below(pause/2+1)):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
		if req.Body != nil {
			attempt = attempt.WithContext(attempt.Context())
			if attempt.Body, err = req.GetBody(); err != nil {
				return nil, err
			}
		}
	}
}
