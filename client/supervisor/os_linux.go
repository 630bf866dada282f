package supervisor

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// becomeSupervisor has the tasks' abandoned descendants come to this process to
// be reaped, and gives it a better name than "exe". It works without either.
func becomeSupervisor() {
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
	_ = writeKernelFile("/proc/self/comm", "task-supervisor")
}

// shortAlias returns another path for dir, valid until drop.
func shortAlias(dir string) (alias string, drop func(), err error) {
	file, err := os.Open(dir)
	if err != nil {
		return "", nil, err
	}
	return fmt.Sprintf("/proc/self/fd/%d", file.Fd()), func() { file.Close() }, nil
}

// inspect returns when a process began, in the system's own unit, and whether
// it has ended without being reaped.
func inspect(pid int) (birth uint64, zombie bool, err error) {
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	if err != nil {
		return 0, false, err
	}
	// These count from the field after the command's name, which may hold anything.
	const stateField, threadsField, birthField = 0, 17, 19
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= birthField {
		return 0, false, fmt.Errorf("unexpected status of process %d: %q", pid, stat)
	}
	birth, err = strconv.ParseUint(fields[birthField], 10, 64)
	// A process whose first thread alone has ended shows as a zombie too.
	return birth, fields[stateField] == "Z" && fields[threadsField] == "1", err
}

// awaitEnd returns when a process that is not a child ends, or at once if the
// kernel cannot tell.
func awaitEnd(p processID) {
	fd, err := unix.PidfdOpen(p.PID, unix.PIDFD_NONBLOCK)
	if err != nil {
		return
	}
	file := os.NewFile(uintptr(fd), "pidfd")
	defer file.Close()
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Read(func(uintptr) bool { return !p.alive() })
	}
}

// killWriters kills the processes whose standard output or error is one of a
// run's FIFOs. It is the only safe way to find what is left of a run without a
// cgroup, once its main process's pid may have gone to another.
func killWriters(files runFiles) {
	var fifos []os.FileInfo
	for _, stream := range streams {
		if info, err := os.Stat(files.fifo(stream)); err == nil {
			fifos = append(fifos, info)
		}
	}
	outputs, _ := filepath.Glob("/proc/[0-9]*/fd/[12]")
	for _, output := range outputs {
		// The link is read first, because a stat of others' files might hang.
		if target, _ := os.Readlink(output); !strings.HasPrefix(filepath.Base(target), filepath.Base(string(files))) {
			continue
		}
		info, err := os.Stat(output)
		if err == nil && slices.ContainsFunc(fifos, func(fifo os.FileInfo) bool { return os.SameFile(fifo, info) }) {
			pid, _ := strconv.Atoi(strings.Split(output, "/")[2])
			killGroup(pid)
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	}
}
