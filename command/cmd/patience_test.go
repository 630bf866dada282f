package cmd

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test"
	"github.com/shoenig/test/must"
)

func TestARequestIsRepeatedWhileTheServersAreBusy(t *testing.T) {
	for name, c := range map[string]struct {
		retryAfter         string
		refusals, requests int64
	}{
		"for a while":         {"0", 2, 3},
		"for good":            {"0", 100, 1 + busyRetries},
		"for another cause":   {"", 100, 1},
		"for too long a time": {"3600", 100, 1},
	} {
		t.Run(name, func(t *testing.T) {
			var requests atomic.Int64
			agent := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				test.StrContains(t, string(body), "the body")
				if requests.Add(1) <= c.refusals {
					w.Header().Set("Retry-After", c.retryAfter)
					http.Error(w, "too busy", http.StatusTooManyRequests)
				}
			}))
			defer agent.Close()
			client, err := newClient(&api.Config{Address: agent.URL, TLSConfig: &api.TLSConfig{Insecure: true}})
			must.NoError(t, err)
			defer client.Close()

			_, err = client.Raw().Write("/v1/jobs", "the body", nil, nil)
			must.Eq(t, c.requests, requests.Load())
			if c.requests > c.refusals {
				must.NoError(t, err)
			} else {
				must.ErrorContains(t, err, "too busy")
			}
		})
	}
}
