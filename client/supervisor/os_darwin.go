package supervisor

import (
	"crypto/rand"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// These are documented with their Linux versions. macOS has no cgroups, OOM
// scores, subreapers or /proc, so a task there is its process group.

func becomeSupervisor()    {}
func findHost() host       { return host{} }
func awaitEnd(processID)   {}
func killWriters(runFiles) {}

func shortAlias(dir string) (alias string, drop func(), err error) {
	alias = "/tmp/drover-" + rand.Text()
	return alias, func() { os.Remove(alias) }, os.Symlink(dir, alias)
}

func forkExec(_ *Process, attr *syscall.ProcAttr, _ place, fork forker) (int, error) {
	return fork(attr)
}

func inspect(pid int) (birth uint64, zombie bool, err error) {
	const zombieState = 5
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return 0, false, err
	}
	return uint64(info.Proc.P_starttime.Nano()), info.Proc.P_stat == zombieState, nil
}
