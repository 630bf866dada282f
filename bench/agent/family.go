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

// descendants returns the processes below the agent, parents first.
func (a *Agent) descendants() []*ps.Process {
	pids, _ := ps.Pids() // without a list there is nobody to find
	children := map[int32][]*ps.Process{}
	for _, pid := range pids {
		p := &ps.Process{Pid: pid}
		if parent, err := p.Ppid(); err == nil {
			children[parent] = append(children[parent], p)
		}
	}
	found := children[int32(a.process.Load().Pid)]
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].Pid]...)
	}
	return found
}

// killAll ends the agent and its descendants, which would outlive it.
func (a *Agent) killAll() {
	var family []*ps.Process
	if a.process.Load().Signal(syscall.SIGSTOP) == nil { // so that it starts no more
		family = a.descendants()
	}
	a.Kill()
	for _, p := range family {
		_ = syscall.Kill(int(p.Pid), syscall.SIGKILL) // it may have ended meanwhile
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
