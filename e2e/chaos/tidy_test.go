package chaos

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/drover-sched/drover/internal/promise"
)

// clear purges all that the round made.
func (r *round) clear() bool {
	via := r.servers[0].api
	r.tell("everything is purged")
	return r.insist(func() error {
		jobs, _, err := via.Jobs().List(nil)
		for _, job := range jobs {
			_, _, failure := via.Jobs().Deregister(job.ID, true, nil)
			err = errors.Join(err, failure, fmt.Errorf("%s is still there", job.ID))
		}
		variables, _, failure := via.Variables().PrefixList(receiptPrefix, nil)
		for _, variable := range variables {
			_, failure := via.Variables().Delete(variable.Path, nil)
			err = errors.Join(err, failure)
		}
		if err = errors.Join(err, failure, via.System().GarbageCollect()); err != nil {
			return err
		}
		allocs, _, err := via.Allocations().List(nil)
		if len(allocs) > 0 {
			return fmt.Errorf("%s is still there", describe(allocs[0]))
		}
		return err
	})
}

// collectSpared removes the allocations that the rewind took from the servers, and that have ended. A client would keep them for an hour.
func (r *round) collectSpared() bool {
	return r.insist(func() error {
		for _, m := range r.clients {
			if status, answer, err := m.call(http.MethodGet, "/v1/client/gc", nil); err != nil || status != http.StatusOK {
				return errors.Join(err, fmt.Errorf("%s does not collect: %s", m, answer))
			}
		}
		return nil
	})
}

// checkTidy wants a cluster without jobs to be as it was before it had any.
func (w *world) checkTidy(idle holdings) bool {
	ok := w.within(restTime, promise.Tidy, func() error {
		expected := []int{1, os.Getpid()}
		for _, m := range w.machines() {
			expected = append(expected, m.pid())
			if supervisors := m.supervisors(); len(supervisors) == 1 {
				expected = append(expected, supervisors[0].pid)
			}
		}
		return errors.Join(checkNoProcessBut(expected...), w.checkNoTrace())
	})
	for _, m := range w.machines() {
		ok = ok && w.within(restTime, promise.Tidy, func() error { return m.checkHoldings(idle) })
	}
	if ok {
		w.tell("nothing is left over")
	}
	return ok
}

// shutDown wants the supervisors to follow their agents.
func (w *world) shutDown() {
	for _, m := range slices.Backward(w.machines()) {
		m.end(syscall.SIGINT)
	}
	w.within(restTime, promise.Tidy, func() error { return errors.Join(checkNoProcessBut(1, os.Getpid()), w.checkNoTrace()) })
}

func checkNoProcessBut(expected ...int) (err error) {
	for _, p := range processes() {
		if !slices.Contains(expected, p.pid) {
			err = errors.Join(err, fmt.Errorf("process %d, %s in the state %s: %s", p.pid, p.name, p.state, p.commandLine()))
		}
	}
	return err
}

// checkNoTrace looks for the mounts, cgroups, directories and records of tasks.
func (w *world) checkNoTrace() error {
	var left []string
	for _, parent := range cgroupParents(w.dir) {
		left = append(left, dirsBelow(parent)...)
	}
	mounts := strings.Fields(procFile(os.Getpid(), "mounts"))
	for _, m := range w.clients {
		for _, field := range mounts {
			if strings.HasPrefix(field, m.dataDir()+"/") {
				left = append(left, "the mount "+field)
			}
		}
		for _, dir := range []string{"alloc", "client/supervisor/runs"} {
			entries, err := os.ReadDir(filepath.Join(m.dataDir(), dir))
			if err != nil {
				return err
			}
			for _, entry := range entries {
				left = append(left, filepath.Join(m.dataDir(), dir, entry.Name()))
			}
		}
	}
	if len(left) > 0 {
		return errors.New(strings.Join(left, "\n"))
	}
	return nil
}

// cgroupParents returns the run's cgroup in each hierarchy that has it.
func cgroupParents(runDir string) []string {
	unified, _ := filepath.Glob("/sys/fs/cgroup/" + cgroupParent(runDir))
	separate, _ := filepath.Glob("/sys/fs/cgroup/*/" + cgroupParent(runDir))
	var parents []string
	for _, path := range append(unified, separate...) {
		if path, err := filepath.EvalSymlinks(path); err == nil && !slices.Contains(parents, path) { // cpu may be a link to cpu,cpuacct
			parents = append(parents, path)
		}
	}
	return parents
}

// dirsBelow lists parents first.
func dirsBelow(root string) (dirs []string) {
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != root {
			dirs = append(dirs, path)
		}
		return nil
	})
	return dirs
}
