package state

import (
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/drover-sched/drover/internal/deep"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/uuid"
)

// Schedule is how far a periodic job has got. A job has one for as long as it launches on schedule.
type Schedule struct {
	Job      model.NamespacedID
	Periodic *model.PeriodicConfig
	// Since is the last launch, be it made or skipped, or else when the schedule was set.
	Since time.Time
}

var scheduleTable = newTable("schedules", func(s *Schedule) key { return jobKey(s.Job) })

// Schedule returns a job's schedule.
func (r *Reader) Schedule(id model.NamespacedID) (*Schedule, bool) {
	return scheduleTable.get(r, jobKey(id))
}

// Schedules yields every schedule.
func (r *Reader) Schedules() iter.Seq[*Schedule] { return scheduleTable.scan(r, keyOf()) }

// writeSchedule is the only writer of the schedule table. Either row may be nil.
func (tx *Txn) writeSchedule(old, schedule *Schedule) {
	change := Change[Schedule]{Old: old, New: schedule}
	scheduleTable.write(tx, change)
	tx.changes.Schedules = append(tx.changes.Schedules, change)
}

// followSchedule follows a write of the job table. An update that leaves the
// periodic block alone keeps the schedule, and so drops no launch that is due.
func (tx *Txn) followSchedule(c Change[model.Job]) {
	if !c.Latest().IsPeriodic() {
		return
	}
	old, exists := tx.Schedule(c.Latest().Key())
	switch launches := c.New.LaunchesOnSchedule(); {
	case !launches && exists:
		tx.writeSchedule(old, nil)
	case launches && (!exists || !deep.Equal(old.Periodic, c.New.Periodic)):
		tx.writeSchedule(old, &Schedule{Job: c.New.Key(), Periodic: c.New.Periodic, Since: tx.now})
	}
}

// Launched is the result of a command that launches a child.
type Launched struct {
	JobID          string // empty if the launch was skipped
	JobCreateIndex uint64
	EvalID         string
}

// launch stores a child and evaluates it. A child of that name that exists is only evaluated.
func (tx *Txn) launch(child *model.Job, trigger model.Trigger) Launched {
	if existing, ok := tx.Job(child.Key()); ok {
		child = existing
	} else {
		tx.addVersion(nil, child, nil)
	}
	return Launched{JobID: child.ID, JobCreateIndex: child.CreateIndex, EvalID: tx.evaluateJob(child, trigger, 0).EvalID}
}

// LaunchPeriodic makes the launch that follows Since, and records it, unless
// the schedule has moved on. So no change of leader can double or drop one.
type LaunchPeriodic struct {
	Job       model.NamespacedID
	Since, At time.Time
}

func (c LaunchPeriodic) apply(tx *Txn) (Launched, error) {
	old, ok := tx.Schedule(c.Job)
	if !ok || !old.Since.Equal(c.Since) {
		return Launched{}, nil
	}
	tx.writeSchedule(old, &Schedule{Job: old.Job, Periodic: old.Periodic, Since: c.At})

	parent, _ := tx.Job(c.Job) // a schedule does not outlive its job
	summary, _ := tx.JobSummary(c.Job)
	if parent.Periodic.ProhibitOverlap && summary.Children.Pending+summary.Children.Running > 0 {
		return Launched{}, nil
	}
	return tx.launch(parent.PeriodicChild(c.At), model.TriggerPeriodicJob), nil
}

// ForcePeriodic launches a child now, whatever the schedule and prohibit_overlap say.
type ForcePeriodic struct {
	Job model.NamespacedID
}

func (c ForcePeriodic) apply(tx *Txn) (Launched, error) {
	parent, ok := tx.Job(c.Job)
	switch {
	case !ok:
		return Launched{}, errors.New("job not found")
	case !parent.IsPeriodic():
		return Launched{}, errors.New("can't force launch non-periodic job")
	case !parent.LaunchesOnSchedule():
		return Launched{}, fmt.Errorf("can't force run non-tracked job %q: it is stopped, disabled or parameterized", parent.ID)
	}
	return tx.launch(parent.PeriodicChild(tx.now), model.TriggerPeriodicJob), nil
}

// DispatchJob launches a child of a parameterized job. A repeated idempotency token gives the earlier child.
type DispatchJob struct {
	Job      model.NamespacedID
	Dispatch model.Dispatch
}

func (c DispatchJob) apply(tx *Txn) (Launched, error) {
	parent, ok := tx.Job(c.Job)
	if !ok {
		return Launched{}, errors.New("parameterized job not found")
	}
	child, err := parent.DispatchedChild(c.Dispatch, tx.now, uuid.Short(tx.newID()))
	if err != nil {
		return Launched{}, err
	}
	if token := jobsByToken.keyOf(child); token != nil {
		if earlier, ok := jobsByToken.get(&tx.Reader, token); ok {
			return Launched{JobID: earlier.ID, JobCreateIndex: earlier.CreateIndex}, nil
		}
	}
	for _, taken := tx.Job(child.Key()); taken; _, taken = tx.Job(child.Key()) {
		child, _ = parent.DispatchedChild(c.Dispatch, tx.now, uuid.Short(tx.newID())) // valid, as above
	}
	return tx.launch(child, model.TriggerJobRegister), nil
}
