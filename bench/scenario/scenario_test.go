package scenario

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/bench/agent"
	"github.com/drover-sched/drover/bench/report"
	"github.com/drover-sched/drover/bench/trouble"
)

func TestLoads(t *testing.T) {
	must.Eq(t, load{nodes: 5000, jobs: 100, count: 1000}, loadOf(100, 1))
	must.Eq(t, load{nodes: 5000, jobs: 1000, count: 1000}, loadOf(1000, 1))
	must.Eq(t, load{nodes: 2500, jobs: 500, count: 1000}, loadOf(1000, 0.5))
	must.Eq(t, load{nodes: 500, jobs: 20, count: 500}, loadOf(100, 0.1))
}

func TestPercentile(t *testing.T) {
	var times []time.Duration
	for i := range time.Duration(200) {
		times = append(times, 200-i)
	}
	must.Eq(t, 198, percentile(times, 99))
	must.Eq(t, 7, percentile([]time.Duration{7}, 99))
}

func TestAUserCountsAndRepeatsRefusals(t *testing.T) {
	statuses := []int{429, 500, 429, 200, 400}
	var asked atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(statuses[asked.Add(1)-1])
	}))
	defer server.Close()
	u := newUser(server.URL)
	must.NoError(t, u.put(t.Context(), "/", nil))
	must.ErrorContains(t, u.put(t.Context(), "/", nil), "PUT /: 400")
	must.Eq(t, trouble.Counts{Busy: 2, Errors: 1, Causes: map[string]int{"PUT /: 500 ": 1}}, u.trouble.Take())
}

func TestTheAuditRefusesOtherCounts(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write([]byte(`[{"JobSummary": {"Summary": {"group": {"Running": 9}}}}]`))
	}))
	defer server.Close()
	trial := &trial{Options: Options{Limit: 100 * time.Millisecond}, result: &report.Result{}, user: newUser(server.URL)}
	must.ErrorIs(t, trial.audit(t.Context(), 10, 0), errLimit)
}

func TestALimitGivesABound(t *testing.T) {
	dir := t.TempDir()
	idler := filepath.Join(dir, "idler")
	must.NoError(t, os.WriteFile(idler, []byte("#!/bin/sh\nexec sleep 600\n"), 0o755))
	server, err := agent.Start(idler, "", filepath.Join(dir, "log"))
	must.NoError(t, err)
	defer func() { must.NoError(t, server.Close()) }()

	for want, options := range map[string]Options{
		"stopped at the limit of 50ms":  {Limit: 50 * time.Millisecond, Memory: 1 << 30},
		"stopped at the limit of 0 MiB": {Limit: time.Minute, Memory: 1},
	} {
		options.Progress = t.Output()
		trial := &trial{Options: options, result: &report.Result{}, server: server, user: newUser(server.URL)}
		must.NoError(t, trial.measure(t.Context(), work{want: 10, done: func() int { return 3 }}))
		must.Eq(t, want, trial.result.Stopped)
		must.Eq(t, 3, trial.result.Done)
	}
}
