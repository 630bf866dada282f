package testhost

import (
	"path/filepath"
	"testing"

	"github.com/shoenig/test/must"
)

func TestAnEngineRunsContainersAndLeavesNothing(t *testing.T) {
	Isolated(t, func(t *testing.T) {
		var dir string
		t.Cleanup(func() {
			for _, pattern := range []string{dir, "/sys/fs/cgroup/*/" + filepath.Base(dir), "/sys/fs/cgroup/" + filepath.Base(dir)} {
				left, _ := filepath.Glob(pattern)
				must.SliceEmpty(t, left)
			}
		})
		engine := StartEngine(t)
		dir = engine.dir
		must.Eq(t, "hello", engine.Docker("run", BusyboxImage, "echo", "hello"))
		engine.Docker("run", "--detach", PauseImage)
		must.Len(t, 2, engine.Containers())
	})
}
