package agent

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/shirou/gopsutil/v4/disk"
	ps "github.com/shirou/gopsutil/v4/process"
)

// children lists all processes by their parent. It asks each only once, since a thousand tasks make that costly.
func (a *Agent) children() map[int][]int {
	pids, _ := ps.Pids() // without a list there is nobody to find
	parents, children := map[int32]int32{}, map[int][]int{}
	for _, pid := range pids {
		parent, known := a.parents[pid]
		if !known {
			parent, _ = (&ps.Process{Pid: pid}).Ppid() // it may have ended
		}
		parents[pid], children[int(parent)] = parent, append(children[int(parent)], int(pid))
	}
	a.parents = parents
	return children
}

// killAll ends the agent and its descendants, which would outlive it.
func (a *Agent) killAll() {
	var family []int
	if p := a.process.Load(); p.Signal(syscall.SIGSTOP) == nil { // so that it starts no more
		a.parents = nil // a number may have passed to another process
		children := a.children()
		family = children[p.Pid]
		for i := 0; i < len(family); i++ {
			family = append(family, children[family[i]]...)
		}
	}
	a.Kill()
	for _, pid := range family {
		_ = syscall.Kill(pid, syscall.SIGKILL) // it may have ended meanwhile
	}
}

// removeDir first undoes the mounts that a client run by root makes in the directories of tasks.
func (a *Agent) removeDir() error {
	if a.dir == "" {
		return nil
	}
	mounts, err := disk.Partitions(true)
	if err != nil {
		return err
	}
	for _, mount := range slices.Backward(mounts) {
		if strings.HasPrefix(mount.Mountpoint, a.dir+"/") {
			if err := syscall.Unmount(mount.Mountpoint, 0); err != nil {
				return fmt.Errorf("unmounting %s: %w", mount.Mountpoint, err)
			}
		}
	}
	return os.RemoveAll(a.dir)
}
