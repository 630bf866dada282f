package chaos

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

const diskBytes = 1 << 30

func (m *machine) mountDisk() {
	m.w.command("mount", "-t", "tmpfs", "-o", fmt.Sprint("mode=755,size=", diskBytes), "tmpfs", m.dataDir())
}

func (m *machine) resizeDisk(bytes int64) {
	m.w.command("mount", "-o", fmt.Sprint("remount,size=", bytes), m.dataDir())
}

// fillDisk shrinks the disk to spare the host's memory, and then takes all the room that is left or that comes free.
func (m *machine) fillDisk() (heal func()) {
	const margin = 16 << 20 // for what the agent writes meanwhile: a disk cannot shrink below its contents
	var usage syscall.Statfs_t
	m.w.rig(syscall.Statfs(m.dataDir(), &usage))
	m.resizeDisk(int64(usage.Blocks-usage.Bfree)*int64(usage.Bsize) + margin) //nolint:unconvert // Bsize is narrower on macOS
	ballast, err := os.Create(filepath.Join(m.dataDir(), "ballast"))
	m.w.rig(err)
	stop := background(func(ctx context.Context) {
		block := make([]byte, 64<<10)
		for {
			_, err := ballast.Write(block)
			if err != nil && !errors.Is(err, syscall.ENOSPC) {
				m.w.rig(err)
				return
			}
			if err != nil && !rest(ctx, 20*time.Millisecond) {
				return
			}
		}
	})
	return func() {
		stop()
		m.w.rig(errors.Join(ballast.Close(), os.Remove(ballast.Name())))
		m.resizeDisk(diskBytes)
	}
}

func (m *machine) serverDir() string { return filepath.Join(m.dataDir(), "server") }
func (m *machine) backupDir() string { return filepath.Join(m.dataDir(), "backup") }

// backUp copies the directory of a server that is paused.
func (m *machine) backUp() { m.w.command("cp", "-a", m.serverDir(), m.backupDir()) }

// takeBack puts the backup in the place of the directory of a server that is down.
func (m *machine) takeBack() {
	m.w.rig(errors.Join(os.RemoveAll(m.serverDir()), os.Rename(m.backupDir(), m.serverDir())))
}
