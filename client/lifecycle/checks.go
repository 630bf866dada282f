package lifecycle

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/drover-sched/drover/internal/model"
)

// Checked is an outcome of the check that has this model.AllocCheck ID.
type Checked struct {
	ID     string
	Passed bool
	// Excused says that a check that did not pass is no reason to restart a task.
	Excused bool
}

// streak is a check's latest run of like outcomes.
type streak struct {
	// passingSince is zero unless the latest outcome was a pass.
	passingSince time.Time
	// failures counts those that came after the grace period.
	failures int
	// of is the start of the tasks that were checked. It says nothing of their successors.
	of time.Time
}

// Serves reports whether the services of a task, or for "" those of the group, should be registered.
func (m Machine) Serves(owner string) bool {
	if owner == "" {
		return !m.State.Blocked && !m.stopping()
	}
	return slices.ContainsFunc(m.State.Tasks, func(t Task) bool { return t.Name == owner && t.Phase == Running })
}

// UpSince returns when a task started, or for "" the last of the group's main tasks. It is zero unless they all run.
func (m Machine) UpSince(owner string) (since time.Time) {
	for i := range m.State.Tasks {
		t := &m.State.Tasks[i]
		switch meant := t.Name == owner || owner == "" && m.spec(t).Lifecycle.Phase() == model.HookMain; {
		case !meant, owner == "" && t.Phase == Dead:
		case t.Phase != Running:
			return time.Time{}
		case t.Report.StartedAt.After(since):
			since = t.Report.StartedAt
		}
	}
	return since
}

// streakOf is empty unless the check has had an outcome since its tasks last started.
func (m Machine) streakOf(check model.AllocCheck) streak {
	up := m.UpSince(check.Owner)
	if known := m.streaks[check.ID]; known.of.Equal(up) {
		return known
	}
	return streak{of: up}
}

func (e Checked) apply(s *step) {
	checks := s.Wish.Alloc.Checks()
	place := func(id string) int {
		return slices.IndexFunc(checks, func(c model.AllocCheck) bool { return c.ID == id })
	}
	if place(e.ID) < 0 || s.stopping() {
		return
	}
	check := checks[place(e.ID)]
	run, policy := s.streakOf(check), check.CheckRestart
	switch {
	case run.of.IsZero():
		return
	case e.Excused:
		run.passingSince, run.failures = time.Time{}, 0
	case !e.Passed:
		run.passingSince = time.Time{}
		if policy != nil && !s.now.Before(run.of.Add(policy.Grace)) {
			run.failures++
		}
	case run.passingSince.IsZero():
		run.passingSince, run.failures = s.now, 0
	}
	streaks := map[string]streak{}
	maps.Copy(streaks, s.streaks)
	maps.DeleteFunc(streaks, func(id string, _ streak) bool { return place(id) < 0 })
	streaks[e.ID], s.streaks = run, streaks

	if policy != nil && policy.Limit > 0 && run.failures >= policy.Limit {
		s.restartAiling(check)
	}
}

// restartAiling restarts the task whose check keeps failing, or for the group's check all that run.
func (s *step) restartAiling(check model.AllocCheck) {
	for _, t := range s.tasks(func(t *Task, _ *model.Task) bool {
		return t.Phase == Running && (check.Owner == "" || t.Name == check.Owner)
	}) {
		t.record(restartSignaled(fmt.Sprintf("healthcheck: check %q unhealthy", check.Name)), s.now)
		t.Ailing = true
		s.interrupt(t)
	}
}

// weakestCheck returns, of the checks that health waits for, one that is not
// passing, or else the last that began to. The name is "" if there are none.
func (m Machine) weakestCheck(rule healthRule) (name string, passingSince time.Time) {
	if !rule.byChecks {
		return "", time.Time{}
	}
	for _, check := range m.Wish.Alloc.Checks() {
		exempt := slices.ContainsFunc(m.State.Tasks, func(t Task) bool { return t.Name == check.Owner && !m.countsForHealth(&t) })
		if exempt || check.Mode() == model.CheckReadiness {
			continue
		}
		switch since := m.streakOf(check).passingSince; {
		case since.IsZero():
			return check.Name, since
		case since.After(passingSince):
			name, passingSince = check.Name, since
		}
	}
	return name, passingSince
}
