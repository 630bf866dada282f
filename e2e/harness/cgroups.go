package harness

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

var recordedCgroup = regexp.MustCompile(`"(/sys/fs/cgroup/[^"]+\.scope)"`)

// removeCgroups removes the cgroups that the agent's killed supervisors have
// records of. Their parent is shared with other agents, so nothing else goes.
func (a *Agent) removeCgroups() (err error) {
	for _, dir := range directories(a.Dir) {
		if filepath.Base(filepath.Dir(dir)) != "supervisor" {
			continue
		}
		records, _ := filepath.Glob(filepath.Join(dir, "*.json"))
		for _, record := range records {
			for _, match := range recordedCgroup.FindAllStringSubmatch(readText(record), -1) {
				err = errors.Join(err, removeCgroup(match[1]))
			}
		}
	}
	return err
}

func removeCgroup(path string) error {
	for _, dir := range slices.Backward(directories(path)) {
		// A task with a root of its own shows nothing else of its agent.
		for member := range strings.FieldsSeq(readText(filepath.Join(dir, "cgroup.procs"))) {
			if pid, _ := strconv.Atoi(member); pid > 0 {
				_ = syscall.Kill(pid, syscall.SIGKILL)
			}
		}
		if err := syscall.Rmdir(dir); err != nil {
			return &os.PathError{Op: "rmdir", Path: dir, Err: err}
		}
	}
	return nil
}

// directories lists root, if it exists, and all below it, parents first.
func directories(root string) (dirs []string) {
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			dirs = append(dirs, path)
		}
		return nil
	})
	return dirs
}
