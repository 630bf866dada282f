package nomad

import (
	"context"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/telemetry"
	"github.com/drover-sched/drover/nomad/state"
)

// Report is a telemetry.Source. Only the leader reports what is the whole cluster's, so that sums over servers are right.
func (s *Server) Report(ctx context.Context, r *telemetry.Report) {
	now := s.store.Read()
	telemetry.Gauge(r, "raft.appliedIndex", s.consensus.AppliedIndex(), nil)
	telemetry.Gauge(r, "raft.lastIndex", s.consensus.LastIndex(), nil)
	telemetry.Gauge(r, "state.snapshotIndex", now.Index(), nil)
	telemetry.Gauge(r, "nomad.admission.paced_nodes", s.pacer.Waiting(), nil)
	if s.events != nil {
		telemetry.Gauge(r, "nomad.event_broker.subscriptions", s.events.Subscribers(), nil)
	}
	t, err := s.currentTerm()
	if err != nil {
		return
	}
	s.gate.Report(r)
	t.planner.Report(r)
	telemetry.Gauge(r, "nomad.heartbeat.active", t.heartbeats.Watched(), nil)
	if health, err := t.keeper.Health(ctx); err == nil {
		healthy := 0
		if health.Healthy {
			healthy = 1
		}
		telemetry.Gauge(r, "nomad.autopilot.healthy", healthy, nil)
		telemetry.Gauge(r, "nomad.autopilot.failure_tolerance", health.FailureTolerance, nil)
	}

	statuses := map[model.JobStatus]int{model.JobPending: 0, model.JobRunning: 0, model.JobDead: 0}
	for job := range now.Jobs() {
		statuses[job.Status]++
		if !job.Dispatched || !s.config.SkipDispatchedSummaries {
			reportSummary(r, now, job)
		}
	}
	for status, count := range statuses {
		telemetry.Gauge(r, "nomad.job_status."+string(status), count, nil)
	}
}

func reportSummary(r *telemetry.Report, now *state.Reader, job *model.Job) {
	summary, ok := now.JobSummary(job.Key())
	if !ok {
		return
	}
	for group, counts := range summary.Summary {
		held := 0
		if counts.Failed > 0 {
			held = countHeld(now, job, group)
		}
		labels := telemetry.Labels{}.With("job", job.ID).With("task_group", group).With("namespace", job.Namespace).WithParent(job)
		for status, count := range map[string]int{
			"queued": counts.Queued, "starting": counts.Starting, "running": counts.Running, "complete": counts.Complete,
			"failed": counts.Failed, "lost": counts.Lost, "unknown": counts.Unknown, "held": held,
		} {
			telemetry.Gauge(r, "nomad.job_summary."+status, count, labels)
		}
	}
}

func countHeld(now *state.Reader, job *model.Job, group string) (held int) {
	for alloc := range now.JobAllocs(job.Key()) {
		if alloc.TaskGroup == group && alloc.Held(job) && !alloc.DesiredTransition.ShouldForceReschedule() {
			held++
		}
	}
	return held
}
