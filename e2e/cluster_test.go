package e2e

import (
	"testing"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

func TestAClusterRunsAJobThroughAnyAgent(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, 3, 1, "")
	pid := c.Leader().PID(c.Clients[0].RunJob(harness.Service("idle", "exec sleep 600")))
	must.True(t, harness.Alive(pid))
}
