package services

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/client/lifecycle"
	"github.com/drover-sched/drover/internal/model"
)

func answer(w http.ResponseWriter, r *http.Request) {
	switch r.URL.Path {
	case "/moved":
		http.Redirect(w, r, "/long", http.StatusFound)
	case "/long":
		http.Error(w, strings.Repeat("x", 2*maxOutput), http.StatusServiceUnavailable)
	case "/echo":
		body, _ := io.ReadAll(r.Body)
		w.WriteHeader(http.StatusAccepted)
		fmt.Fprint(w, r.Method, " ", r.Host, " ", r.URL.RawQuery, " ", r.Header["X-A"], " ", string(body))
	case "/stuck":
		<-r.Context().Done()
	}
}

func TestProbes(t *testing.T) {
	plain, secure := httptest.NewServer(http.HandlerFunc(answer)), httptest.NewUnstartedServer(http.HandlerFunc(answer))
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	defer plain.Close()
	defer secure.Close()
	for name, c := range map[string]struct {
		spec   model.ServiceCheck
		status model.CheckStatus
		code   int
		output string
	}{
		"tcp":  {model.ServiceCheck{Type: "tcp"}, model.CheckSuccess, 0, "nomad: tcp ok"},
		"http": {model.ServiceCheck{Path: "ok"}, model.CheckSuccess, 200, "nomad: http ok"},
		"request": {
			model.ServiceCheck{Path: "/echo?a=b", Method: "put", Body: "hi", Header: map[string][]string{"host": {"h"}, "x-a": {"1", "2"}}},
			model.CheckSuccess, 202, "PUT h a=b [1 2] hi",
		},
		"redirect":   {model.ServiceCheck{Path: "/moved"}, model.CheckFailure, 503, strings.Repeat("x", maxOutput)},
		"timeout":    {model.ServiceCheck{Path: "/stuck"}, model.CheckFailure, 0, "nomad: Get"},
		"bad header": {model.ServiceCheck{Path: "/", Header: map[string][]string{"A": {"b\r\nC: d"}}}, model.CheckFailure, 0, "invalid header"},
		"untrusted":  {model.ServiceCheck{Path: "/", Protocol: "https"}, model.CheckFailure, 0, "certificate"},
		"unverified": {model.ServiceCheck{Path: "/", Protocol: "https", TLSSkipVerify: true}, model.CheckSuccess, 200, "nomad: http ok"},
	} {
		t.Run(name, func(t *testing.T) {
			check := Check{Address: plain.Listener.Addr().String(), Timeout: time.Minute}
			if c.spec.Type != "tcp" {
				check.HTTP = resolveRequest(&c.spec, Scope{Expand: func(text string) string { return text }})
			}
			if c.spec.Protocol == "https" {
				check.Address = secure.Listener.Addr().String()
			}
			if name == "timeout" {
				check.Timeout = time.Millisecond
			}
			result := check.probe(t.Context())
			must.Eq(t, c.status, result.Status)
			must.Eq(t, c.code, result.StatusCode)
			must.LessEq(t, maxOutput, len(result.Output))
			must.StrContains(t, result.Output, c.output)
		})
	}
}

func TestChecksKeepTheirSchedule(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		outcomes := make(chan lifecycle.Event, 100)
		c := NewChecker(func(_ context.Context, e lifecycle.Event) { outcomes <- e }, nil, nil)
		check := Check{Labels: model.CheckResult{ID: "c"}, Interval: 10 * time.Second, Fault: "nowhere"}
		c.Want(t.Context(), []Check{check})
		must.Eq(t, model.CheckPending, c.Results()["c"].Status)
		for range 25 {
			time.Sleep(time.Second)
			c.Want(t.Context(), []Check{check})
		}
		must.Eq(t, 3, len(outcomes))

		check.UpSince = time.Now()
		c.Want(t.Context(), []Check{check})
		must.Eq(t, "nowhere", c.Results()["c"].Output)
		time.Sleep(time.Second)
		must.Eq(t, 4, len(outcomes))

		c.Want(t.Context(), nil)
		c.Wait()
		must.MapEmpty(t, c.Results())
	})
}
