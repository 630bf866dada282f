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
	cgroupMount   = "/sys/fs/cgroup"
	freezerMount  = cgroupMount + "/freezer"
	cgroupParent  = "drover.slice"
	oomScoreFile  = "/proc/self/oom_score_adj"
	cgroupDirMode = 0o755
)

// findHierarchy picks the first usable of: v2, the v2 side of a hybrid host,
// and v1's freezer. It finds none without root, or where all are read-only.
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
	h := hierarchy{Path: filepath.Join(mount, cgroupParent), V1: stat.Type == unix.CGROUP_SUPER_MAGIC}
	usable := h.V1 || stat.Type == unix.CGROUP2_SUPER_MAGIC && canCloneIntoCgroup()
	return h, usable && os.MkdirAll(h.Path, cgroupDirMode) == nil && unix.Access(h.Path, unix.W_OK) == nil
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
func forkExec(p *Process, attr *syscall.ProcAttr, group cgroup) (pid int, err error) {
	onSpareThread(func() { pid, err = forkFromThread(p, attr, group) })
	return pid, err
}

func forkFromThread(p *Process, attr *syscall.ProcAttr, group cgroup) (int, error) {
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

	if group.Path != "" {
		leave, err := group.enter(attr.Sys)
		if err != nil {
			return 0, fmt.Errorf("preparing its cgroup: %w", err)
		}
		defer leave()
	}
	return syscall.ForkExec(p.Path, p.Args, attr)
}

var ownOOMScore = sync.OnceValue(func() string {
	score, _ := os.ReadFile(oomScoreFile)
	return strings.TrimSpace(string(score))
})

// enter creates the cgroup, and arranges that this thread's next child is born in it.
func (g cgroup) enter(attr *syscall.SysProcAttr) (leave func(), err error) {
	if err := os.MkdirAll(g.Path, cgroupDirMode); err != nil {
		return nil, err
	}
	if g.V1 {
		const thisThread = "0"
		parent := cgroup{Path: filepath.Join(freezerMount, cgroupParent)}
		home := ownFreezer()
		return func() {
			if home.set("tasks", thisThread) != nil {
				_ = parent.set("tasks", thisThread)
			}
		}, g.set("tasks", thisThread)
	}
	fd, err := unix.Open(g.Path, unix.O_PATH|unix.O_CLOEXEC, 0)
	attr.UseCgroupFD, attr.CgroupFD = true, fd
	return func() { unix.Close(fd) }, err
}

// ownFreezer is the v1 cgroup that the supervisor was started in. In a
// container that path may lie outside the mount.
var ownFreezer = sync.OnceValue(func() cgroup {
	memberships, _ := os.ReadFile("/proc/self/cgroup")
	_, rest, _ := strings.Cut(string(memberships), ":freezer:")
	path, _, _ := strings.Cut(rest, "\n")
	return cgroup{Path: filepath.Join(freezerMount, path), V1: true}
})
