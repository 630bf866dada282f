package state

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/drover-sched/drover/internal/model"
)

// JobWritten is the result of a command on a job. A parent gets no evaluation, and so no EvalID.
type JobWritten struct {
	JobModifyIndex uint64
	EvalID         string
}

// RegisterJob stores a valid job, as a new version if its spec has changed, and evaluates it.
type RegisterJob struct {
	Job        *model.Job
	Submission *model.JobSubmission

	// IfIndex, if set, must be the stored job's JobModifyIndex, or 0 if there is none.
	IfIndex *uint64

	PreserveCounts    bool
	PreserveResources bool
	EvalPriority      int

	// Revive replaces the job's held allocations, unless its meta says otherwise.
	Revive bool
}

func (c RegisterJob) apply(tx *Txn) (JobWritten, error) {
	job := c.Job
	old, exists := tx.Job(job.Key())
	revive, metaErr := revives(job, c.Revive)
	if err := cmp.Or(checkJobIndex(old, c.IfIndex), tx.checkJobHome(job), checkSameKind(old, job), metaErr); err != nil {
		return JobWritten{}, err
	}

	// Only a launch makes a job a child, and it stays one.
	job.ParentID, job.Dispatched, job.DispatchIdempotencyToken, job.Payload = "", false, "", nil
	if exists {
		job.ParentID, job.Dispatched = old.ParentID, old.Dispatched
		job.DispatchIdempotencyToken, job.Payload = old.DispatchIdempotencyToken, old.Payload
		c.preserve(old)
	}
	if exists && old.SameSpec(job) {
		job = old
	} else {
		tx.addVersion(old, job, c.Submission)
	}
	// A stop ends every hold, even if the scheduler has not got to it yet.
	if exists && !job.Stop && (revive || old.Stop) {
		tx.forceReschedule(job.Key(), func(a *model.Allocation) bool { return a.Held(old) || a.Held(job) })
	}
	return tx.evaluateJob(job, model.TriggerJobRegister, c.EvalPriority), nil
}

func checkJobIndex(old *model.Job, want *uint64) error {
	switch {
	case want == nil, old == nil && *want == 0, old != nil && old.JobModifyIndex == *want:
		return nil
	case old == nil:
		return fmt.Errorf("Enforcing job modify index %d: job does not exist", *want)
	case *want == 0:
		return errors.New("Enforcing job modify index 0: job already exists")
	}
	return fmt.Errorf("Enforcing job modify index %d: job exists with conflicting job modify index: %d", *want, old.JobModifyIndex)
}

// checkJobHome checks that the job's namespace and node pool exist, and that the namespace allows what it uses.
func (r *Reader) checkJobHome(job *model.Job) error {
	namespace, ok := r.Namespace(job.Namespace)
	if !ok {
		return fmt.Errorf("job %q is in nonexistent namespace %q", job.ID, job.Namespace)
	}
	if _, ok := r.NodePool(job.NodePool); !ok {
		return fmt.Errorf("job %q is in nonexistent node pool %q", job.ID, job.NodePool)
	}
	return namespace.Admit(job)
}

// checkSameKind refuses the changes that would leave a job's allocations or children without a meaning.
func checkSameKind(old, job *model.Job) error {
	switch {
	case old == nil:
		return nil
	case old.Type != job.Type:
		return fmt.Errorf("cannot update job from type %q to %q", old.Type, job.Type)
	case old.IsPeriodic() && !job.IsPeriodic():
		return errors.New("cannot update periodic job to being non-periodic")
	case !old.IsPeriodic() && job.IsPeriodic():
		return errors.New("cannot update non-periodic job to being periodic")
	case old.ParameterizedJob != nil && job.ParameterizedJob == nil:
		return errors.New("cannot update parameterized job to being non-parameterized")
	case old.ParameterizedJob == nil && job.ParameterizedJob != nil:
		return errors.New("cannot update non-parameterized job to being parameterized")
	}
	return nil
}

// preserve carries counts and resources over from the stored job, as far as asked.
func (c RegisterJob) preserve(old *model.Job) {
	for _, group := range c.Job.TaskGroups {
		was, ok := old.Group(group.Name)
		if !ok {
			continue
		}
		if c.PreserveCounts {
			group.Count = was.Count
		}
		for _, task := range group.Tasks {
			if oldTask, ok := was.Task(task.Name); ok && c.PreserveResources {
				task.Resources = oldTask.Resources
			}
		}
	}
}

// evaluateJob adds an evaluation, unless the job is a parent. A priority of 0 means the job's.
func (tx *Txn) evaluateJob(job *model.Job, trigger model.Trigger, priority int) JobWritten {
	written := JobWritten{JobModifyIndex: job.JobModifyIndex}
	if !job.IsParent() {
		eval := tx.newEval(job, trigger)
		eval.Priority = cmp.Or(priority, job.Priority)
		tx.putEval(eval)
		written.EvalID = eval.ID
	}
	return written
}

// DeregisterJob stops a job by adding a stopped version, whose scaling policies are off, or removes it altogether.
// It does nothing about a job that does not exist.
type DeregisterJob struct {
	Job             model.NamespacedID
	Purge           bool
	NoShutdownDelay bool
	EvalPriority    int
}

func (c DeregisterJob) apply(tx *Txn) (JobWritten, error) {
	old, exists := tx.Job(c.Job)
	if !exists {
		return JobWritten{}, nil
	}
	if c.NoShutdownDelay {
		for alloc := range tx.LiveJobAllocs(c.Job) {
			tx.markAlloc(alloc, func(t *model.DesiredTransition) { t.NoShutdownDelay = new(true) })
		}
	}
	stopped := new(*old)
	stopped.Stop, stopped.JobModifyIndex = true, tx.index
	if c.Purge {
		tx.deleteJob(old)
		tx.deleteEndedWork(c.Job)
	} else {
		editPolicies(stopped, func(_ string, policy *model.ScalingPolicy) { policy.Enabled = false })
		source, _ := tx.JobSubmission(c.Job, old.Version)
		tx.addVersion(old, stopped, source)
	}
	return tx.evaluateJob(stopped, model.TriggerJobDeregister, c.EvalPriority), nil
}

// EvaluateJob has the scheduler look at a job again.
type EvaluateJob struct {
	Job model.NamespacedID
	// ForceReschedule replaces every failed allocation that has no successor.
	ForceReschedule bool
}

func (c EvaluateJob) apply(tx *Txn) (JobWritten, error) {
	job, ok := tx.Job(c.Job)
	switch {
	case !ok:
		return JobWritten{}, errors.New("job not found")
	case job.IsPeriodic():
		return JobWritten{}, errors.New("can't evaluate periodic job")
	case job.IsParameterized():
		return JobWritten{}, errors.New("can't evaluate parameterized job")
	}
	if c.ForceReschedule {
		tx.forceReschedule(c.Job, (*model.Allocation).AwaitsReplacement)
	}
	return tx.evaluateJob(job, model.TriggerJobRegister, 0), nil
}
