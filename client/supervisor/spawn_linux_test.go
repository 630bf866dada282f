package supervisor

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/hashicorp/go-hclog"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/client/allocdir"
	"github.com/drover-sched/drover/client/boot"
	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/internal/testhost"
)

// newTable returns a table that runs in the test's process, and a task for it.
func newTable(t testing.TB, dir string) (*table, *Process) {
	runs, err := loadTable(dir, hclog.NewNullLogger())
	must.NoError(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	var reaper sync.WaitGroup
	reaper.Go(func() { runs.children.reap(ctx) })
	t.Cleanup(reaper.Wait)
	t.Cleanup(cancel)
	alloc := allocdir.Dir(t.TempDir())
	must.NoError(t, alloc.Build())
	return runs, &Process{Path: "/bin/true", Args: []string{"true"}, Task: alloc.Task("t"), Logs: driver.Logs{MaxFiles: 1, MaxFileBytes: 1 << 20}}
}

func TestCgroupHoldsTheTaskAndGoesWithIt(t *testing.T) {
	for _, mount := range []string{cgroupMount, cgroupMount + "/unified", freezerMount} {
		t.Run(filepath.Base(mount), func(t *testing.T) {
			h, ok := hierarchyAt(mount)
			if !ok {
				t.Skip("no writable hierarchy at", mount)
			}
			runs, p := newTable(t, t.TempDir())
			runs.cgroups, p.WorkDir = host{holder: h}, string(p.Task.Alloc)
			p.Path, p.Args = "/bin/sh", []string{"sh", "-c", "setsid sh -c 'cat /proc/self/cgroup; touch left; exec sleep 600' & until [ -e left ]; do sleep 0.01; done"}
			_, err := runs.start("run", p)
			must.NoError(t, err)
			r := runs.find("run")
			must.NoError(t, r.wait(t.Context()))
			must.FileContains(t, filepath.Join(p.WorkDir, allocdir.LogsPath, "t.stdout.0"), filepath.Base(r.rec.Cgroup.Path))
			must.DirNotExists(t, r.rec.Cgroup.Path)
		})
	}
}

func TestCgroupsAreBelowTheChosenParent(t *testing.T) {
	testhost.Require(t, CanLimit() == nil, "cgroups that it may write to")
	top := "drover-test-" + rand.Text()
	runs, p := newTable(t, t.TempDir())
	t.Cleanup(func() {
		for _, h := range []hierarchy{runs.cgroups.holder, runs.cgroups.memory, runs.cgroups.cpu, runs.cgroups.cpuset} {
			must.NoError(t, cgroup(h.below(top)).destroy())
		}
	})
	p.Path, p.Args, p.Placement.Parent = "/bin/cat", []string{"cat", "/proc/self/cgroup"}, "/"+top+"/inner"
	_, err := runs.start("run", p)
	must.NoError(t, err)
	must.NoError(t, runs.find("run").wait(t.Context()))
	must.FileContains(t, filepath.Join(string(p.Task.Alloc), allocdir.LogsPath, "t.stdout.0"), top+"/inner/run-")
}

func TestRecordsOfAPredecessor(t *testing.T) {
	dir := t.TempDir()
	thisBoot, err := boot.ID()
	must.NoError(t, err)
	for id, rec := range map[string]record{
		"rebooted":   {Boot: "another", Main: processID{PID: os.Getpid()}},
		"reused-pid": {Boot: thisBoot, Main: processID{PID: os.Getpid(), Birth: 1}},
		"mid-fork":   {Boot: thisBoot},
	} {
		must.NoError(t, runFiles(filepath.Join(dir, id)).note(rec))
	}
	runs, _ := newTable(t, dir)
	must.Nil(t, runs.find("rebooted"))
	for _, id := range []driver.RunID{"reused-pid", "mid-fork"} {
		must.NoError(t, runs.find(id).wait(t.Context()))
		must.True(t, runs.find(id).exit.Unknown)
	}
	_, err = answer(t.Context(), request{Version: protocolVersion + 1, Call: callRecover}, nil, runs)
	must.ErrorContains(t, err, "speaks protocol")
}

func BenchmarkStartToRelease(b *testing.B) {
	runs, p := newTable(b, b.TempDir())
	for b.Loop() {
		_, err := runs.start("run", p)
		must.NoError(b, err)
		must.NoError(b, runs.find("run").wait(b.Context()))
		must.NoError(b, runs.release(b.Context(), "run"))
	}
}
