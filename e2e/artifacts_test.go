package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

func TestAnArtifactIsRetriedAndThenKept(t *testing.T) {
	t.Parallel()
	var downloads atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet && downloads.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		fmt.Fprintln(w, r.URL.Path)
	}))
	t.Cleanup(server.Close)
	a := harness.Single(t)
	job := harness.Service("web", `cat "$NOMAD_SECRETS_DIR/in/name"; exec sleep 600`)
	job.TaskGroups[0].RestartPolicy = &api.RestartPolicy{Attempts: new(1), Delay: new(10 * time.Millisecond)}
	job.TaskGroups[0].Tasks[0].Artifacts = []*api.TaskArtifact{{
		GetterSource: new(server.URL + "/${NOMAD_JOB_ID}/name"), RelativeDest: new("${NOMAD_SECRETS_DIR}/in"),
	}}
	alloc := a.RunJob(job)
	must.StrContains(t, a.Run("alloc", "status", alloc.ID), "Failed Artifact Download")
	harness.WaitForText(t, "/web/name\n", func() string { return a.Stdout(alloc) })

	a.Kill()
	a.Start()
	harness.Eventually(t, "the task restarts", func() error { return a.API.Allocations().Restart(alloc, harness.TaskName, nil) })
	harness.WaitForText(t, "/web/name\n/web/name\n", func() string { return a.Stdout(alloc) })
	must.Eq(t, 2, downloads.Load())
}

func TestACloudStorageArtifactIsRefusedByName(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	job := harness.Batch("fetch", "true")
	job.TaskGroups[0].Tasks[0].Artifacts = []*api.TaskArtifact{{GetterSource: new("s3::https://bucket.invalid/key")}}
	_, _, err := harness.Dev(t).API.Jobs().Register(job, nil)
	must.ErrorContains(t, err, "S3")
}
