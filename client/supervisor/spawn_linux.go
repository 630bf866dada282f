package supervisor

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	freezerMount = cgroupMount + "/freezer"
	oomScoreFile = "/proc/self/oom_score_adj"
)

// findHost finds no cgroups without root, or where all are read-only.
func findHost() host {
	h := host{holder: findHierarchy()}
	if h.holder.Path != cgroupMount { // each controller then has a v1 hierarchy of its own
		for name, to := range map[string]*hierarchy{"memory": &h.memory, "cpu": &h.cpu, "cpuset": &h.cpuset} {
			if found, ok := hierarchyAt(filepath.Join(cgroupMount, name)); ok && found.V1 && h.holder.Path != "" {
				*to = found
			}
		}
		return h
	}
	// Memory comes first. It is refused where the top holds processes, as in a
	// container; the others would be accepted there, and spoil the cgroups below.
	enable := func(name string) hierarchy {
		if cgroup(h.holder).set(subtreeControl, "+"+name) != nil {
			return hierarchy{}
		}
		return h.holder
	}
	if h.memory = enable("memory"); h.memory.Path != "" {
		h.cpu, h.cpuset = enable("cpu"), enable("cpuset")
	}
	return h
}

// findHierarchy picks the first usable of: v2, the v2 side of a hybrid host,
// and v1's freezer.
func findHierarchy() hierarchy {
	if os.Geteuid() != 0 {
		return hierarchy{}
	}
	for _, mount := range []string{cgroupMount, cgroupMount + "/unified", freezerMount} {
		if h, ok := hierarchyAt(mount); ok {
			return h
		}
	}
	return hierarchy{}
}

func hierarchyAt(mount string) (hierarchy, bool) {
	var stat unix.Statfs_t
	if unix.Statfs(mount, &stat) != nil {
		return hierarchy{}, false
	}
	h := hierarchy{Path: mount, V1: stat.Type == unix.CGROUP_SUPER_MAGIC}
	usable := h.V1 || stat.Type == unix.CGROUP2_SUPER_MAGIC && canCloneIntoCgroup()
	return h, usable && unix.Access(h.Path, unix.W_OK) == nil
}

// canCloneIntoCgroup needs Linux 5.7, and no seccomp filter that hides clone3.
func canCloneIntoCgroup() bool {
	var name unix.Utsname
	var major, minor int
	_ = unix.Uname(&name)
	_, _ = fmt.Sscanf(unix.ByteSliceToString(name.Release[:]), "%d.%d", &major, &minor)
	_, _, errno := unix.RawSyscall(unix.SYS_CLONE3, 0, 0, 0) // without arguments, it starts nothing
	return slices.Compare([]int{major, minor}, []int{5, 7}) >= 0 && errno == unix.EINVAL
}

// forkExec starts p with all its settings in force from its first instruction.
// Go runs no code of ours between fork and exec, so the forking thread takes on
// what the child must inherit. Calls must not overlap.
func forkExec(p *Process, attr *syscall.ProcAttr, at place, fork forker) (pid int, err error) {
	onSpareThread(func() { pid, err = forkFromThread(p, attr, at, fork) })
	return pid, err
}

func forkFromThread(p *Process, attr *syscall.ProcAttr, at place, fork forker) (int, error) {
	if err := p.Network.enter(); err != nil {
		return 0, err
	}
	if err := unix.PthreadSigmask(unix.SIG_SETMASK, &unix.Sigset_t{}, nil); err != nil {
		return 0, err
	}

	if score := strconv.Itoa(p.OOMScoreAdj); score != ownOOMScore() {
		// Lowering it takes a privilege; the default is not worth failing for.
		if err := writeKernelFile(oomScoreFile, score); err != nil && p.OOMScoreAdj != 0 {
			return 0, fmt.Errorf("setting oom_score_adj: %w", err)
		}
		defer func() { _ = writeKernelFile(oomScoreFile, ownOOMScore()) }()
	}

	for _, group := range at.limiters.beside(at.holder) {
		if err := group.takeThread(); err != nil {
			return 0, err
		}
	}
	if at.holder.V1 {
		if err := at.holder.takeThread(); err != nil {
			return 0, err
		}
	} else if at.holder.Path != "" {
		fd, err := unix.Open(at.holder.Path, unix.O_PATH|unix.O_CLOEXEC, 0)
		if err != nil {
			return 0, fmt.Errorf("entering its cgroup: %w", err)
		}
		defer unix.Close(fd)
		attr.Sys.UseCgroupFD, attr.Sys.CgroupFD = true, fd
	}
	return fork(attr)
}

var ownOOMScore = sync.OnceValue(func() string {
	score, _ := os.ReadFile(oomScoreFile)
	return strings.TrimSpace(string(score))
})

// takeThread moves the calling thread into a v1 cgroup, where its children are then born.
func (g cgroup) takeThread() error {
	const thisThread = "0"
	if err := g.set("tasks", thisThread); err != nil {
		return fmt.Errorf("entering its cgroup: %w", err)
	}
	return nil
}
