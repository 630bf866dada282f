// Package setup is what is done for a task before each of its starts.
//
// The client lists Steps in order: directories, identities and tokens, payload,
// artifacts, templates. Each Step is asked once for a task's Prepare, a closure
// that keeps what it must from one start to the next:
//
//	func Step(task *setup.Task) setup.Prepare {
//		if len(task.Spec.Things) == 0 {
//			return nil
//		}
//		return func(ctx context.Context, start *setup.Start) error { … }
//	}
//
// A task's Prepares run one at a time, off the allocation's goroutine, before
// every start. After a restart of the agent they also run for a process that
// lived on, with Start.Resumed. They never touch the process. They can
//
//   - record an event, or fail the task at any time: Task.Note;
//   - do something once in the task's life: Start.Once;
//   - give variables and values to the process and to later steps: Start.Extras, Start.AtLaunch;
//   - leave something running until the task is finished or the agent detaches: Task.Go;
//   - change a file or token, and so owe the task a signal, script or restart: Task.Change.
package setup

import (
	"context"
	"errors"
	"slices"

	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/client/lifecycle"
	"github.com/drover-sched/drover/client/taskenv"
	"github.com/drover-sched/drover/client/vault"
	"github.com/drover-sched/drover/internal/model"
)

// Step returns its part in a task's set-up, or nil if it has none. It must not block.
type Step func(*Task) Prepare

// Prepare readies one start. It must return soon after ctx ends, as it does when the task is stopped.
//
// An error fails the task with a Setup Failure event, or with the one given by
// lifecycle.Explain. If it is also driver.Recoverable, the restart policy
// applies. With Start.Resumed no error harms the task: the whole set-up is
// tried again after a pause.
type Prepare func(ctx context.Context, start *Start) error

// TokenSource gives a task's default workload identity.
type TokenSource interface {
	// Token returns a token that is valid now. It is called for every request
	// made in the task's name, from any goroutine, so it caches.
	Token(ctx context.Context) (model.Credential, error)
}

// Start is one pass through a task's steps. It is valid only during that pass.
type Start struct {
	// Alloc is the servers' latest word.
	Alloc *model.Allocation
	// Resumed says that the process already runs, from before the agent's restart.
	Resumed bool
	// Extras go into Env, and into the process. Steps add to the maps, in every pass.
	Extras taskenv.Extras
	// Identity is set by the step that has it, for those that follow.
	Identity TokenSource
	// Vault is set likewise, for a task that has a vault block.
	Vault *vault.Session
	// ConsulToken is set by the step that logs in, for a task that does. It may be called at any time.
	ConsulToken func() model.Credential
	// Mounts are shown to a task that has a root of its own. Steps add to them, in every pass.
	Mounts []driver.Mount
	// Network is set by the step that makes it.
	Network driver.Network

	task     *Task
	done     []string
	atLaunch []func() error
}

// Env returns the task's environment, with the Extras given so far.
func (s *Start) Env() taskenv.Env {
	group, _ := s.Alloc.Group()
	spec, _ := group.Task(s.task.Spec.Name)
	return taskenv.New(s.task.host, s.Alloc, spec, s.task.Dir, s.task.Root, s.Extras)
}

// GroupEnv returns what the references in the group's own blocks can name.
func (s *Start) GroupEnv() taskenv.Env {
	return taskenv.ForGroup(s.task.host, s.Alloc, s.task.Dir.Alloc, s.Extras.Network)
}

// Owner names the task to its driver.
func (s *Start) Owner() driver.Owner {
	alloc, node := s.Alloc, s.task.host.Node
	return driver.Owner{
		NodeID: node.ID, NodeName: node.Name, Namespace: alloc.Namespace,
		JobID: alloc.Job.ID, JobName: alloc.Job.Name, ParentJobID: alloc.Job.ParentID,
		AllocID: alloc.ID, Group: alloc.TaskGroup, Task: s.task.Spec.Name,
	}
}

// AtLaunch has read called after the last step, when no Task.Change is under way.
// It is the place to put into Extras what a Change may replace: every change is
// then either seen by read, or owed to the new process. read must be quick.
func (s *Start) AtLaunch(read func() error) { s.atLaunch = append(s.atLaunch, read) }

// Once calls do unless it has succeeded under this key before, in this agent or an earlier one.
func (s *Start) Once(ctx context.Context, key string, do func() error) error {
	if slices.Contains(s.done, key) {
		return nil
	}
	if err := do(); err != nil {
		return err
	}
	s.done = append(slices.Clip(s.done), key)
	if err := s.task.tell(ctx, lifecycle.Completed{Task: s.task.Spec.Name, Key: key}); !errors.Is(err, ErrUnsaved) {
		return err
	}
	return nil // it is stored with the next write that succeeds
}
