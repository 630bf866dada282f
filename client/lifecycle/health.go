package lifecycle

import (
	"fmt"
	"time"

	"github.com/drover-sched/drover/internal/model"
)

// Health is the verdict on an allocation, given once for each deployment that it is part of.
type Health struct {
	DeploymentID string
	// Since is when the allocation came under watch, which is not before it is unblocked.
	Since   time.Time
	Verdict *bool
	At      time.Time
}

// healthRule is how long all tasks must run, and by when.
type healthRule struct {
	minTime, deadline time.Duration
	byChecks          bool // they must pass for as long
}

// openHealthRule returns the rule by which a verdict is still to be reached.
// Outside a deployment it is that of the migrate block, as drains wait for health too.
func (m Machine) openHealthRule() (healthRule, bool) {
	alloc, group := m.Wish.Alloc, m.group()
	switch {
	case m.State.Health.Verdict != nil || m.State.Blocked || m.toldToStop() || alloc.Job.Type.RunsToCompletion():
		return healthRule{}, false
	case alloc.DeploymentID != "" && group.Update != nil:
		by := group.Update.HealthCheck
		return healthRule{group.Update.MinHealthyTime, group.Update.HealthyDeadline, by == model.HealthByChecks}, by != model.HealthByHand
	case alloc.Job.Type == model.JobTypeService && group.Migrate != nil:
		return healthRule{group.Migrate.MinHealthyTime, group.Migrate.HealthyDeadline, group.Migrate.HealthCheck == model.HealthByChecks}, true
	}
	return healthRule{}, false
}

// followDeployment starts afresh in a new deployment, and yields to a verdict that an operator gave.
func (s *step) followDeployment() {
	alloc := s.Wish.Alloc
	if alloc.DeploymentID != s.State.Health.DeploymentID {
		s.State.Health = Health{DeploymentID: alloc.DeploymentID}
	} else if status := alloc.DeploymentStatus; status.HasVerdict() {
		s.State.Health.Verdict, s.State.Health.At = status.Healthy, status.Timestamp
	}
}

// countsForHealth is false for poststop tasks, and for other lifecycle tasks that have done their work.
func (m Machine) countsForHealth(t *Task) bool {
	lifecycle := m.spec(t).Lifecycle
	done := lifecycle.Phase() != model.HookMain && !lifecycle.IsSidecar() && t.Phase == Dead && !t.Report.Failed
	return !done && !isPoststop(m.spec(t))
}

// healthyAt is when the allocation will be healthy if nothing changes, or zero.
func (m Machine) healthyAt() time.Time {
	rule, open := m.openHealthRule()
	if !open || m.stopping() {
		return time.Time{}
	}
	since := m.State.Health.Since
	for i := range m.State.Tasks {
		t := &m.State.Tasks[i]
		switch {
		case !m.countsForHealth(t):
		case t.Phase != Running:
			return time.Time{}
		case t.Report.StartedAt.After(since):
			since = t.Report.StartedAt
		}
	}
	switch check, passingSince := m.weakestCheck(rule); {
	case check != "" && passingSince.IsZero():
		return time.Time{}
	case passingSince.After(since):
		since = passingSince
	}
	return since.Add(rule.minTime)
}

// healthDeadline is when the allocation will be unhealthy for want of a verdict, or zero.
func (m Machine) healthDeadline() time.Time {
	rule, open := m.openHealthRule()
	if !open || rule.deadline <= 0 {
		return time.Time{}
	}
	return m.State.Health.Since.Add(rule.deadline)
}

func (s *step) judgeHealth() {
	rule, open := s.openHealthRule()
	if !open {
		s.judgeFailure()
		return
	}
	if s.State.Health.Since.IsZero() {
		s.State.Health.Since = s.now
	}
	reached := func(t time.Time) bool { return !t.IsZero() && !s.now.Before(t) }
	healthy := reached(s.healthyAt())
	late := reached(s.healthDeadline())
	if !healthy && !late && s.none(func(t *Task, _ *model.Task) bool { return t.Phase == Dead && s.countsForHealth(t) }) {
		return
	}
	s.State.Health.Verdict, s.State.Health.At = &healthy, s.now.UTC()
	if healthy || s.Wish.Alloc.DeploymentID == "" {
		return
	}
	for _, t := range s.tasks(func(t *Task, _ *model.Task) bool { return s.countsForHealth(t) }) {
		if reason := s.whyUnhealthy(t, rule, late); reason != "" {
			t.record(message(model.EventAllocUnhealthy, reason), s.now)
		}
	}
}

// judgeFailure gives the one verdict that does not wait for an operator who judges by hand.
func (s *step) judgeFailure() {
	update := s.group().Update
	byHand := s.Wish.Alloc.DeploymentID != "" && update != nil && update.HealthCheck == model.HealthByHand
	awaited := byHand && s.State.Health.Verdict == nil && !s.toldToStop()
	if awaited && !s.none(func(t *Task, _ *model.Task) bool { return t.Phase == Dead && t.Report.Failed }) {
		s.State.Health.Verdict, s.State.Health.At = new(false), s.now.UTC()
	}
}

// whyUnhealthy returns the task's share of the blame, if it has one.
func (s *step) whyUnhealthy(t *Task, rule healthRule, late bool) string {
	tooShort := fmt.Sprintf("Task not running for min_healthy_time of %v by healthy_deadline of %v", rule.minTime, rule.deadline)
	switch check, _ := s.weakestCheck(rule); {
	case t.Report.Failed:
		return "Unhealthy because of failed task"
	case t.Phase == Dead:
		return "Unhealthy because of dead task"
	case late && !t.hasProcess():
		return fmt.Sprintf("Task not running by healthy_deadline of %v", rule.deadline)
	case late && s.now.Sub(t.Report.StartedAt) < rule.minTime:
		return tooShort
	case late && check != "":
		return fmt.Sprintf("%s: check %q did not pass for that long", tooShort, check)
	}
	return ""
}
