package supervisor

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/drover-sched/drover/client/driver"
)

// cgroup is a control group's directory. The zero value is no cgroup at all.
type cgroup struct {
	Path string
	V1   bool
}

// hierarchy is the cgroup under which tasks get theirs. Several clients may
// share it, so nothing is removed from it that no record names.
type hierarchy cgroup

// below returns the part of the hierarchy at a relative path.
func (h hierarchy) below(path string) hierarchy {
	if h.Path != "" {
		h.Path = filepath.Join(h.Path, path)
	}
	return h
}

// name chooses a run's cgroup, which does not exist yet.
func (h hierarchy) name(id driver.RunID) cgroup {
	if h.Path == "" {
		return cgroup{}
	}
	return cgroup{Path: filepath.Join(h.Path, string(id)+"-"+rand.Text()[:8]+".scope"), V1: h.V1}
}

// destroy kills whatever is in the cgroup and removes it. A process that is
// stuck in the kernel delays it, but not for ever.
func (g cgroup) destroy() error {
	if g.Path == "" {
		return nil
	}
	deadline := time.Now().Add(10 * time.Second)
	for pause := 100 * time.Microsecond; ; pause = min(2*pause, 100*time.Millisecond) {
		err := syscall.Rmdir(g.Path)
		if err == nil || errors.Is(err, syscall.ENOENT) {
			return nil
		} else if !errors.Is(err, syscall.EBUSY) || time.Now().After(deadline) {
			return &os.PathError{Op: "rmdir", Path: g.Path, Err: err}
		}
		tree := g.tree()
		g.kill(tree)
		time.Sleep(pause)
		for _, dir := range slices.Backward(tree) {
			_ = syscall.Rmdir(dir) // the next round tells
		}
	}
}

// removeIfEmpty leaves a cgroup with processes to the removal of its parent.
func (g cgroup) removeIfEmpty() {
	if g.Path != "" {
		_ = syscall.Rmdir(g.Path)
	}
}

// tree lists the cgroup and those that the task made in it, parents first.
func (g cgroup) tree() (dirs []string) {
	_ = filepath.WalkDir(g.Path, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			dirs = append(dirs, path)
		}
		return nil
	})
	return dirs
}

func (g cgroup) kill(tree []string) {
	if !g.V1 && g.set("cgroup.kill", "1") == nil { // Linux 5.14
		return
	}
	// Frozen processes cannot fork faster than they are killed.
	file, frozen, thawed := "cgroup.freeze", "1", "0"
	if g.V1 {
		file, frozen, thawed = "freezer.state", "FROZEN", "THAWED"
	}
	if g.set(file, frozen) == nil {
		defer func() { _ = g.set(file, thawed) }()
	}
	for _, dir := range tree {
		members, _ := os.ReadFile(filepath.Join(dir, "cgroup.procs"))
		for member := range strings.FieldsSeq(string(members)) {
			// A process of another pid namespace shows as 0.
			if pid, _ := strconv.Atoi(member); pid > 0 && pid != os.Getpid() {
				_ = syscall.Kill(pid, syscall.SIGKILL)
			}
		}
	}
}

func (g cgroup) set(file, value string) error {
	return writeKernelFile(filepath.Join(g.Path, file), value)
}

func (g cgroup) get(file string) string {
	text, _ := os.ReadFile(filepath.Join(g.Path, file))
	return strings.TrimSpace(string(text))
}

func (g cgroup) parent() cgroup { return cgroup{Path: filepath.Dir(g.Path), V1: g.V1} }

func writeKernelFile(path, value string) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString(value)
	return errors.Join(err, file.Close())
}
