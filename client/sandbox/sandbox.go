// Package sandbox starts a program in namespaces and a root of its own, with few privileges.
//
// Go runs no code of ours between fork and exec, and only a process inside a new
// PID namespace can mount its /proc. So this binary is started there under
// Command, reads an Order, prepares, and turns into the program. Nothing of it stays.
package sandbox

import (
	"syscall"

	"github.com/drover-sched/drover/client/driver"
)

// Command is the first argument that makes the binary carry out an Order.
const Command = "internal-sandbox"

// Spec describes a sandbox.
type Spec struct {
	// Root is the directory that becomes "/", with all that is mounted below it.
	Root   string
	Mounts []driver.Mount
	// NoPivot is for hosts that run from an initial RAM disk, where the kernel refuses pivot_root.
	NoPivot bool
	// HostPIDs and HostIPC leave it in those namespaces of the host.
	HostPIDs, HostIPC bool
	Capabilities      Capabilities
}

// Order is a program to run in a sandbox. Its paths are those inside.
type Order struct {
	Spec Spec
	// Args begin with the program's name or path.
	Args, Env []string
	WorkDir   string
	UID, GID  uint32
	Groups    []uint32
	// Beside is a process whose sandbox is joined, or 0 to make a new one.
	Beside int
}

// failure says why an Order was not carried out.
type failure struct {
	Text  string
	Errno syscall.Errno
}

func (f failure) Error() string { return f.Text }
func (f failure) Unwrap() error { return f.Errno }
