package driver

import (
	"strings"

	"github.com/drover-sched/drover/client/allocdir"
)

// Root says what a task sees at "/".
type Root int

const (
	// HostRoot is the host's own file system.
	HostRoot Root = iota
	// TaskRoot is the task's directory, with parts of the host laid under it.
	TaskRoot
	// ImageRoot is a container image. Such a task inherits none of the agent's environment.
	ImageRoot
)

// Where a task with a root of its own finds its directories.
const (
	SharedPath  = "/alloc"
	LocalPath   = "/local"
	SecretsPath = "/secrets"
)

// OnHost returns where the agent finds a path below one of those three. It returns any other as it is.
func (r Root) OnHost(dir allocdir.TaskDir, path string) string {
	for inner, outer := range map[string]string{SharedPath: dir.Alloc.Shared(), LocalPath: dir.Local(), SecretsPath: dir.Secrets()} {
		if rest, ok := strings.CutPrefix(path, inner); ok && r != HostRoot && (rest == "" || rest[0] == '/') {
			return outer + rest
		}
	}
	return path
}

// Resources are a run's limits.
type Resources struct {
	// CPUMHz weighs the run against others when the host is busy.
	CPUMHz int64
	// Cores, if there are any, are the only ones that the run may use.
	Cores []uint16
	// MemoryMB is the limit, unless MemoryMaxMB is set. That is then the limit, or -1 for none.
	MemoryMB, MemoryMaxMB int64
}

// Mount shows a file or directory of the host within a task's root.
type Mount struct {
	Source, Target string
	ReadOnly       bool
	Propagation    Propagation
	// SELinuxLabel is "z", "Z" or empty.
	SELinuxLabel string
}

// Propagation says which way later mounts below a Mount are seen. Empty is private.
type Propagation string

// The values are those of a job's propagation_mode.
const (
	Private       Propagation = "private"
	HostToTask    Propagation = "host-to-task"
	Bidirectional Propagation = "bidirectional"
)

// Network is what a run has of its allocation's network.
type Network struct {
	// Namespace is the path of the network namespace to run in. Empty means that the allocation has none.
	Namespace string
	// Hostname is set only with a Namespace.
	Hostname string
	// Ports are those of the group, and those that the task asks for in its own resources.
	Ports []Port
}

// Port is a port of the host that is the allocation's.
type Port struct {
	Label  string
	HostIP string
	Value  int
	// To is the port that the task listens on, or 0 if that is Value.
	To int
	// OfTask says that the task asked for it in its own resources.
	OfTask bool
}

// Owner names the task that a run belongs to.
type Owner struct {
	NodeID, NodeName, Namespace string
	JobID, JobName, ParentJobID string
	AllocID, Group, Task        string
}
