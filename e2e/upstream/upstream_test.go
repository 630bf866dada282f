// Package upstream reproduces the four faults on Nomad, and shows their absence
// from Drover by the same steps. docs/upstream quotes its results.
package upstream

import (
	"fmt"
	"os"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// lasting is how long Nomad's result must stand, to count as more than slowness.
const lasting = 25 * time.Second

// reproduction takes steps, and returns a way to look at their result.
type reproduction struct {
	fault        int
	name         string
	steps        func(lab) (look func() string)
	wrong, right string
}

var reproductions = []reproduction{
	{1, "Server restarts on an older copy of its data", olderData, "node ready, new job pending", "node ready, new job running"},
	{1, "Server moves behind its load balancer", newAddress, "node ready, new job pending", "node ready, new job running"},
	{2, "Failed job is submitted again", resubmit, "0 running", "1 running"},
	{2, "Failed job gets -force-reschedule", force, "0 running", "1 running"},
	{2, "Failed job is collected, and nobody asks", collect, "1 running", "0 running"},
	{3, "Periodic job is purged and run again; its launch ends", newParent, "Running -1, Dead 1", "Running 0, Dead 1"},
	{3, "Periodic job's dispatched child is stopped", stoppedChild, "Running 1, Dead 0", "Running 0, Dead 1"},
	{3, "Group with 3 queued is removed", removedGroup, "Queued 3", "Queued 0"},
	{4, "Template changes in the restart delay", duringRestartDelay, "failed: Task not running", "running with the new file"},
	{4, "Template changes after a prestart task ended", afterPrestart, "failed: Task not running", "running with the new file"},
}

// lab starts agents of one binary.
type lab struct {
	t      *testing.T
	binary string // empty for Drover
}

func (l lab) start(options harness.Options) *harness.Agent {
	options.Binary = l.binary
	return harness.Start(l.t, options)
}

func (l lab) single() *harness.Agent { return l.start(harness.Options{Server: true, Client: true}) }

func (l lab) await(look func() string, want string) {
	l.t.Helper()
	harness.Eventually(l.t, "the result is "+want, func() error {
		if got := look(); got != want {
			return fmt.Errorf("it is %s", got)
		}
		return nil
	})
}

func allocsOf(a *harness.Agent, jobID string) []*api.AllocationListStub {
	allocs, _, _ := a.API.Jobs().Allocations(jobID, false, nil) // an error looks like none, and the caller looks again
	return allocs
}

func TestTheFourFaults(t *testing.T) {
	nomad := harness.Stock(t)
	seen := make([][2]string, len(reproductions))
	t.Cleanup(func() { printSideBySide(seen) })
	for i, r := range reproductions {
		t.Run("Nomad/"+r.name, func(t *testing.T) {
			t.Parallel()
			l := lab{t, nomad}
			look := r.steps(l)
			defer func() { seen[i][0] = look() }()
			l.await(look, r.wrong)
			// Only a client can be merely slow: the other results are the servers' last word.
			for end, tick := time.Now().Add(lasting), time.Tick(time.Second); r.fault == 1 && time.Now().Before(end); <-tick {
				must.Eq(t, r.wrong, look())
			}
		})
		t.Run("Drover/"+r.name, func(t *testing.T) {
			t.Parallel()
			l := lab{t: t}
			look := r.steps(l)
			defer func() { seen[i][1] = look() }()
			l.await(look, r.right)
		})
	}
}

func printSideBySide(seen [][2]string) {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "Fault\tCase\tNomad\tDrover")
	for i, r := range reproductions {
		fmt.Fprintf(table, "%d\t%s\t%s\t%s\n", r.fault, r.name, verdict(seen[i][0], r.right), verdict(seen[i][1], r.right))
	}
	table.Flush()
}

func verdict(seen, right string) string {
	switch seen {
	case "":
		return "no result"
	case right:
		return "ok    " + seen
	}
	return "FAIL  " + seen
}
