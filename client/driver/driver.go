// Package driver is what the client knows about running a task: one interface
// that every driver implements and that package drivertest holds them to.
//
// A run is one execution of a task, from its start to its exit. The caller
// names it, and all calls refer to it by that name, so a call made after a
// restart of the agent is no different from one made before:
//
//	record the RunID durably → Start → Wait → record the exit durably → Release
//
// After a restart, Recover tells which of these steps a recorded run reached.
package driver

import (
	"context"
	"errors"
	"syscall"
	"time"

	"github.com/drover-sched/drover/client/allocdir"
)

// Driver runs tasks of one kind. All methods are safe for concurrent use.
// Cancelling a context abandons the call and leaves the run alone.
type Driver interface {
	// Traits are the driver's constant properties.
	Traits() Traits

	// Fingerprint says whether the driver can be used on this host now.
	Fingerprint(ctx context.Context) Fingerprint

	// Start begins the run spec.ID, which the caller has already recorded
	// durably. If that run exists, running or ended, Start only reports it.
	// A fault in spec.Config is a *ConfigError; for others see IsRecoverable.
	Start(ctx context.Context, spec Spec) (Run, error)

	// Recover reports a run that may have been started before this process
	// was. ErrNoRun means that nothing of it is running, and that the same ID
	// may be given to Start.
	Recover(ctx context.Context, id RunID) (Run, error)

	// Wait returns once the run has ended, its other processes are killed and
	// its output is in the log files. It may be repeated until Release.
	Wait(ctx context.Context, id RunID) (Exit, error)

	// Signal sends sig to the run's main process. It has no effect on a run
	// that has ended.
	Signal(ctx context.Context, id RunID, sig syscall.Signal) error

	// Kill ends all the run's processes at once; Wait tells when they are
	// gone. It has no effect on a run that has ended.
	Kill(ctx context.Context, id RunID) error

	// Exec runs a command in the directory, environment, account and cgroup of
	// the live run spec.ID, and returns when it has exited and its output is
	// delivered. It is killed, with its children, when ctx or the run ends.
	// Without a live run the error is ErrNotRunning. One that IsRecoverable is
	// the driver's fault, not the command's.
	Exec(ctx context.Context, spec Spec, command Command) (Exit, error)

	// Stats measures a live run now. Without one the error is ErrNotRunning.
	Stats(ctx context.Context, id RunID) (Usage, error)

	// Release forgets a run, killing it first if it is still running. An
	// unknown run is not an error.
	Release(ctx context.Context, id RunID) error
}

// Fetcher is a Driver whose runs need a download. Unlike a Start, that can be called off.
type Fetcher interface {
	// Fetch precedes Start, and has the same errors. It ends with ctx. What it
	// got is kept until Release, which must follow even if Start does not.
	Fetch(ctx context.Context, spec Spec, progress Progress) error
}

// Progress tells a task's owner how the download of an image goes.
type Progress func(image, text string)

// Traits are what the client must know about a driver to prepare its tasks.
type Traits struct {
	Name string
	// KillSignal asks a task to stop, unless its job names another signal.
	KillSignal syscall.Signal
	Root       Root
}

// Fingerprint is a driver's state on this host.
type Fingerprint struct {
	Detected    bool
	Healthy     bool
	Description string
	// Attributes are node attributes under their full names, "driver.raw_exec".
	Attributes map[string]string
}

// DefaultCgroupParent holds the cgroups of the supervisor's tasks, unless client.cgroup_parent names another.
const DefaultCgroupParent = "drover.slice"

// RunID names one run. It is never reused, and is a valid file name, such as a UUID.
type RunID string

// Spec is a task ready to start: everything in it is already interpolated.
type Spec struct {
	ID RunID
	// Dir has been built.
	Dir allocdir.TaskDir
	// Config is the task's config block, for DecodeConfig.
	Config map[string]any
	// Env is the task's whole environment.
	Env map[string]string
	// Inherited names the part of Env that comes from the agent's own environment.
	Inherited map[string]bool
	// User is the account to run as. Empty means the driver's default.
	User      string
	Logs      Logs
	Owner     Owner
	Resources Resources
	Network   Network
	// Mounts are laid over the root in order. There are none with HostRoot.
	Mounts []Mount
}

// Logs says how much of each of a task's two output streams is kept.
type Logs struct {
	Disabled     bool
	MaxFiles     int
	MaxFileBytes int64
}

// Run is what is known of a run that was started.
type Run struct {
	StartedAt time.Time
	// PID is the main process as this host sees it, or 0 if there is none or the driver cannot tell.
	PID int
	// Cgroup is the directory of the cgroup that holds the live run, if it has one.
	Cgroup string
	// MemoryCgroup is the one that counts its memory: with cgroups v1, another.
	MemoryCgroup string
	// Address is nil unless the live run has one of its own. Start and Recover both report it.
	Address *Address
	// Exit is nil while the run goes on.
	Exit *Exit
}

// Exit is how a run ended.
type Exit struct {
	// Code is 128 + Signal for death by a signal, and -1 if Unknown.
	Code   int
	Signal int
	// Unknown means that the process is gone and its status could not be had.
	Unknown bool
	// OutOfMemory means that the kernel killed it at its memory limit.
	OutOfMemory bool
	At          time.Time
}

// Successful reports whether the run is known to have exited with 0.
func (e Exit) Successful() bool { return e.Code == 0 && !e.Unknown }

// ErrNoRun is returned for a run that was never started, went down with the
// host, or has been released.
var ErrNoRun = errors.New("no such run")

type recoverableError struct{ error }

func (e recoverableError) Unwrap() error { return e.error }

// Recoverable marks an error of Start as one that a later attempt may not meet.
func Recoverable(err error) error { return recoverableError{err} }

// IsRecoverable reports whether the restart policy applies to an error of
// Start. Any other error fails the task at once.
func IsRecoverable(err error) bool {
	_, ok := errors.AsType[recoverableError](err)
	return ok
}
