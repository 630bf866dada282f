package harness

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/shirou/gopsutil/v4/disk"
	"github.com/shirou/gopsutil/v4/process"
	"github.com/shoenig/test"
)

// Alive reports whether a process runs. A zombie does not.
func Alive(pid int) bool {
	status, err := (&process.Process{Pid: int32(pid)}).Status()
	return err == nil && !slices.Contains(status, process.Zombie)
}

// Processes returns the pids of what runs for this agent and has text in its command line.
//
// Supervisors and tasks outlive their parents, so they are known by Dir, which
// is the test's own, in their command line, working directory or environment.
func (a *Agent) Processes(text string) []int {
	all, err := process.Pids()
	test.NoError(a.t, err)
	var pids []int
	for _, pid := range all {
		// A process that has ended, or is another user's, shows nothing and is passed over.
		p := &process.Process{Pid: pid}
		line, _ := p.Cmdline()
		cwd, _ := p.Cwd()
		environ, _ := p.Environ()
		ours := slices.ContainsFunc(append(environ, line, cwd), func(s string) bool { return strings.Contains(s+"/", a.Dir+"/") })
		if ours && int(pid) != os.Getpid() && strings.Contains(line, text) && Alive(int(pid)) {
			pids = append(pids, int(pid))
		}
	}
	return pids
}

// reportRaces fails the test if a binary that was built with -race has found one.
func (a *Agent) reportRaces() {
	for _, path := range []string{a.logPath(), filepath.Join(a.DataDir(), "client", "supervisor", "log")} {
		if _, report, found := strings.Cut(readText(path), "WARNING: DATA RACE"); found {
			report, _, _ = strings.Cut(report, "==================")
			a.t.Errorf("%s reports a data race:%s", path, report)
		}
	}
}

func (a *Agent) cleanUp() {
	a.reportRaces()
	if a.t.Failed() {
		lines := strings.SplitAfter(a.Log(), "\n")
		a.t.Logf("the log of %s ends:\n%s", a.Name, strings.Join(lines[max(0, len(lines)-300):], ""))
	}
	Eventually(a.t, "nothing of "+a.Name+" is left", func() error {
		pids := a.Processes("")
		for _, pid := range pids {
			_ = syscall.Kill(pid, syscall.SIGKILL) // it may have ended meanwhile
		}
		if len(pids) > 0 {
			return fmt.Errorf("%v are running", pids)
		}
		// Removing with a mount in place would remove what it shows.
		if err := a.unmountAll(); err != nil {
			return err
		}
		if err := a.removeCgroups(); err != nil {
			return err
		}
		return os.RemoveAll(a.Dir)
	})
}

// unmountAll undoes the mounts that an agent run by root makes in task directories.
func (a *Agent) unmountAll() error {
	mounts, err := disk.Partitions(true)
	if err != nil {
		return err
	}
	for _, mount := range slices.Backward(mounts) {
		if strings.HasPrefix(mount.Mountpoint, a.Dir+"/") {
			if err := syscall.Unmount(mount.Mountpoint, 0); err != nil {
				return fmt.Errorf("unmounting %s: %w", mount.Mountpoint, err)
			}
		}
	}
	return nil
}
