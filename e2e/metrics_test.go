package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

func TestMetricsFollowJobsAndLeaveWithThem(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	a := harness.Start(t, harness.Options{Config: `telemetry { collection_interval = "50ms" }`})
	scrape := func() string {
		_, text := a.HTTP(http.MethodGet, "/v1/metrics?format=prometheus", "")
		return text
	}
	await := func(name, label, value string) {
		t.Helper()
		series := regexp.MustCompile(`(?m)^nomad_` + name + `\{.*` + regexp.QuoteMeta(label) + `.*\} ` + value + `$`)
		harness.Eventually(t, series.String(), func() error {
			if !series.MatchString(scrape()) {
				return fmt.Errorf("no such series")
			}
			return nil
		})
	}

	odd := harness.Service(`o"d\d`, "exec sleep 600")
	odd.Meta = map[string]string{"own-er": "a\nb"}
	a.Register(odd)
	held := harness.Batch("held", "exit 1")
	held.TaskGroups[0].RestartPolicy = &api.RestartPolicy{Attempts: new(0), Mode: new("fail")}
	held.TaskGroups[0].ReschedulePolicy = &api.ReschedulePolicy{Attempts: new(0), Unlimited: new(false)}
	a.Register(held)
	big := harness.Service("big", "true")
	big.TaskGroups[0].Tasks[0].Resources.MemoryMB = new(9_000_000)
	a.Register(big)

	await("nomad_job_summary_running", `job="o\"d\\d"`, "1")
	await("client_allocs_memory_rss", `own_er="a\nb"`, `[1-9].*`)
	await("client_allocs_running", `job="o\"d\\d"`, "1")
	await("client_allocations_running", `node_status="ready"`, "1")
	await("client_host_cpu_idle", `cpu="cpu0"`, ".+")
	await("client_template_deferred_actions", "", "0")
	await("client_resyncs", "", `[1-9]`)
	await("nomad_job_summary_held", `job="held"`, "1")
	await("client_allocs_failed", `job="held"`, "1")
	await("nomad_blocked_evals_total_blocked", "", "1")
	await("nomad_blocked_evals_job_memory", `job="big"`, `9e\+06`)
	await("nomad_broker_wait_time_count", `job="big"`, ".+")
	await("nomad_plan_evaluate_count", "", ".+")
	await("nomad_heartbeat_active", "", "1")
	await("raft_commitTime_count", "", ".+")

	must.StrContains(t, a.Run("operator", "metrics"), `{"Name":"nomad.nomad.job_status.running",`)
	must.StrContains(t, a.Run("operator", "metrics", "-pretty"), "\n    \"Gauges\": [")
	must.StrContains(t, a.Run("operator", "metrics", "-format=prometheus"), "# TYPE nomad_raft_apply counter\n")
	must.StrContains(t, a.Run("operator", "metrics", "-t", "{{range .Gauges}}{{.Name}} {{end}}"), " nomad.client.uptime ")

	for _, id := range []string{*odd.ID, "held", "big"} {
		_, _, err := a.API.Jobs().Deregister(id, true, nil)
		must.NoError(t, err)
	}
	harness.Eventually(t, "the jobs' gauges to go", func() error {
		text := scrape()
		for _, name := range []string{"job_summary", "allocs_memory", "blocked_evals_job"} {
			if strings.Contains(text, name) {
				return fmt.Errorf("%s is left", name)
			}
		}
		return nil
	})
}
