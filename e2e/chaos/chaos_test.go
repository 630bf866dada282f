package chaos

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/shoenig/test"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
	"github.com/drover-sched/drover/internal/testhost"
)

// The settings are variables and not flags, since they must reach the copy of the test that runs in namespaces.
const (
	durationVariable = "CHAOS_DURATION"
	seedVariable     = "CHAOS_SEED"
	dirVariable      = "DROVER_TEST_CHAOS_DIR"
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestChaos(t *testing.T) {
	if os.Getenv(durationVariable) == "" {
		t.Skip("make chaos runs this")
	}
	duration, err := time.ParseDuration(os.Getenv(durationVariable))
	must.NoError(t, err, must.Sprint("DURATION must be a time, such as 30m"))
	seed, err := strconv.ParseUint(os.Getenv(seedVariable), 10, 64)
	must.NoError(t, err, must.Sprint("SEED must be a number"))
	testhost.Root(t)
	testhost.Program(t, "nsenter")
	if os.Getenv(dirVariable) == "" {
		t.Setenv(dirVariable, newRunDir(t))
	}
	harness.Isolated(t, func(t *testing.T) {
		w := newWorld(t, seed, os.Getenv(dirVariable))
		defer w.report()
		w.run(duration)
	})
}

// newRunDir is called outside the namespaces, so that its clean-up follows the end of all that ran in them.
func newRunDir(t *testing.T) string {
	dir, err := os.MkdirTemp("", "chaos")
	must.NoError(t, err)
	must.NoError(t, os.Chmod(dir, 0o755)) // exec tasks run as nobody
	t.Logf("to follow the run: tail -f %s", filepath.Join(dir, storyFile))
	t.Cleanup(func() {
		for _, parent := range cgroupParents(dir) {
			for _, cgroup := range slices.Backward(append([]string{parent}, dirsBelow(parent)...)) {
				test.NoError(t, syscall.Rmdir(cgroup), test.Sprint(cgroup))
			}
		}
		if t.Failed() {
			t.Logf("the logs are kept in %s", dir)
		} else {
			test.NoError(t, os.RemoveAll(dir))
		}
	})
	return dir
}
