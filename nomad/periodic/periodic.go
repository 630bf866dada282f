// Package periodic is the leader duty that launches the children of periodic jobs.
package periodic

import (
	"context"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/nomad/alarm"
	"github.com/drover-sched/drover/nomad/state"
)

// Run launches children until ctx ends.
func Run(ctx context.Context, store *state.Store, log state.Log, logger hclog.Logger) {
	clock, leadingSince := alarm.New[model.NamespacedID](), time.Now()
	defer store.Subscribe(func(now *state.Reader) {
		for schedule := range now.Schedules() {
			clock.Set(schedule.Job, next(schedule))
		}
	}, func(changes *state.Changes) {
		for _, c := range changes.Schedules {
			clock.Set(c.Latest().Job, next(c.New))
		}
	})()
	clock.Run(ctx, func(id model.NamespacedID) error {
		schedule, _ := store.Read().Schedule(id)
		at, due := launchTime(schedule, leadingSince, time.Now())
		if !due {
			return nil
		}
		launched, _, err := state.Commit(ctx, log, state.LaunchPeriodic{Job: id, Since: schedule.Since, At: at})
		switch {
		case err != nil && ctx.Err() == nil:
			logger.Error("cannot launch a periodic job", "namespace", id.Namespace, "job_id", id.ID, "error", err)
		case err == nil && launched.JobID == "":
			logger.Debug("skipped a launch", "namespace", id.Namespace, "job_id", id.ID, "time", at)
		}
		return err
	})
}

// next returns the time of a schedule's next launch. It is zero if the schedule is nil or never fires again.
func next(schedule *state.Schedule) time.Time {
	if schedule == nil {
		return time.Time{}
	}
	at, _ := schedule.Periodic.Next(schedule.Since)
	return at
}

// launchTime returns the time that a launch which is due carries. That is its
// scheduled time, unless launches were missed: one launch, stamped now, makes up for them all.
func launchTime(schedule *state.Schedule, leadingSince, now time.Time) (at time.Time, due bool) {
	if at = next(schedule); at.IsZero() || at.After(now) {
		return time.Time{}, false
	}
	following, ok := schedule.Periodic.Next(at)
	if at.Before(leadingSince) || ok && !following.After(now) {
		return now, true
	}
	return at, true
}
