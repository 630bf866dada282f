package sim

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/shoenig/test/must"
)

var (
	first     = flag.Uint64("first", 1, "the seed of the first history")
	histories = flag.Uint64("histories", 200, "how many seeds to run")
	tries     = flag.Int("tries", 1, "how often to run each seed, unless it fails sooner")
	verbose   = flag.Bool("agents", false, "add the agents' logs to the story of a failure")
	worker    = flag.Bool("worker", false, "run the histories in this process")
)

// maxShare bounds the seeds that are not run when one of them ends its process, as a goroutine that is left does.
const maxShare = 250

// TestHistories shares the seeds among processes, since a process has one source of IDs.
func TestHistories(t *testing.T) {
	if *worker {
		work(t)
		return
	}
	cores := uint64(runtime.GOMAXPROCS(0))
	share, end := min((*histories+cores-1)/cores, maxShare), *first+*histories
	for from := *first; from < end; from += share {
		count := min(share, end-from)
		t.Run(fmt.Sprintf("%d-%d", from, from+count-1), func(t *testing.T) {
			t.Parallel()
			out, err := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestHistories$", "-test.timeout=20m", "-worker",
				fmt.Sprint("-first=", from), fmt.Sprint("-histories=", count), fmt.Sprint("-tries=", *tries), fmt.Sprint("-agents=", *verbose),
			).CombinedOutput()
			if err != nil {
				t.Errorf("%v\n%s", err, out)
			}
		})
	}
}

func work(t *testing.T) {
	scratch := prepareProcess(t)
	blank := filepath.Join(scratch, "blank")
	synctest.Test(t, func(t *testing.T) { newWorld(t, 0, blank).found() })

	for seed := *first; seed < *first+*histories; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			for try := 0; try < *tries && !t.Failed(); try++ {
				// This also fails if any goroutine outlasts the history.
				synctest.Test(t, func(t *testing.T) { newWorld(t, seed, filepath.Join(scratch, "history")).run(blank) })
			}
		})
	}
}

// prepareProcess returns a directory for the agents, in memory if the host has such a place.
func prepareProcess(t *testing.T) string {
	// On one thread, goroutines that wake at the same instant mostly run in the same order.
	runtime.GOMAXPROCS(1)
	debug.SetGCPercent(400)
	if os.Geteuid() == 0 { // whose clients would mount a file system for each task
		const nobody = 65534
		must.NoError(t, syscall.Seteuid(nobody))
		t.Cleanup(func() { must.NoError(t, syscall.Seteuid(0)) })
	}
	scratch, err := os.MkdirTemp("/dev/shm", "drover-sim")
	if err != nil {
		scratch, err = os.MkdirTemp("", "drover-sim")
	}
	must.NoError(t, err)
	t.Cleanup(func() { must.NoError(t, os.RemoveAll(scratch)) })
	return scratch
}
