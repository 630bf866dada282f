package state

import (
	"slices"
	"time"

	"github.com/drover-sched/drover/internal/model"
)

// scalingPolicies takes the policies from the jobs, and their IDs and indexes from Nomad's table, since the jobs' copies lack some.
func (im *importer) scalingPolicies() {
	type target struct {
		job   model.NamespacedID
		group string
	}
	listed := map[target]*model.ScalingPolicy{}
	for _, policy := range im.from.ScalingPolicies {
		if policy.Type == model.ScalingHorizontal {
			listed[target{policy.JobKey(), policy.Target[model.TargetGroup]}] = policy
		}
	}
	for _, job := range im.from.Jobs {
		editPolicies(job, func(group string, policy *model.ScalingPolicy) {
			if was, ok := listed[target{job.Key(), group}]; ok {
				policy.ID, policy.CreateIndex, policy.ModifyIndex = was.ID, was.CreateIndex, was.ModifyIndex
			} else {
				policy.ID, policy.CreateIndex, policy.ModifyIndex = im.tx.newID(), im.tx.index, im.tx.index
			}
			scalingPolicyTable.put(im.tx, policy)
		})
	}
}

func (im *importer) jobs() {
	for _, job := range im.from.Jobs {
		// A service that waits with no evaluation would count as dead, and be collected.
		if job.Type == model.JobTypeService && !job.Stop && job.Status != model.JobDead && im.tx.jobStatus(job) == model.JobDead {
			im.tx.putEval(im.tx.newEval(job, model.TriggerJobRegister))
		}
		job.Status = im.tx.jobStatus(job)
		jobTable.put(im.tx, job)
	}
}

func (im *importer) olderJobs() {
	for _, version := range im.from.JobVersions {
		if current, ok := im.tx.Job(version.Key()); ok && version.Version < current.Version {
			// auto_revert must not bring back what Drover cannot run.
			version.Stable = version.Stable && len(version.Unsupported()) == 0
			olderJobTable.put(im.tx, version)
		}
	}
}

func (im *importer) scalingEvents() {
	for _, all := range im.from.ScalingEvents {
		job := model.NamespacedID{Namespace: all.Namespace, ID: all.JobID}
		if _, ok := im.tx.Job(job); !ok {
			continue
		}
		for group, events := range all.ScalingEvents {
			events = slices.DeleteFunc(events, func(e *model.ScalingEvent) bool { return e == nil })
			scalingEventTable.put(im.tx, &scalingHistory{Job: job, Group: group, Events: events})
		}
	}
}

// summaries counts the rows, since Nomad's counters drift.
func (im *importer) summaries() {
	reported := map[model.NamespacedID]*model.JobSummary{}
	for _, s := range im.from.JobSummaries {
		reported[model.NamespacedID{Namespace: s.Namespace, ID: s.JobID}] = s
	}
	for job := range im.tx.Jobs() {
		s := im.tx.newSummary(job)
		for alloc := range im.tx.JobAllocs(job.Key()) {
			if alloc.Job.CreateIndex == job.CreateIndex {
				countAlloc(s.Summary, alloc, 1)
			}
		}
		if was, ok := reported[job.Key()]; ok {
			s.keepTallies(was)
			if _, waits := evalsByJob.get(&im.tx.Reader, jobKey(job.Key()).flag(false)); waits {
				s.setQueued(job, func(group string) int { return max(was.Summary[group].Queued, 0) })
			}
		}
		summaryTable.put(im.tx, s)
	}
}

// keepTallies takes what Nomad's cumulative counts have beyond the rows for that of rows which were collected.
func (s *summary) keepTallies(was *model.JobSummary) {
	s.Retired = map[string]model.TaskGroupSummary{}
	for name, reported := range was.Summary {
		counts := s.Summary[name]
		retired := model.TaskGroupSummary{
			Complete: max(reported.Complete-counts.Complete, 0),
			Failed:   max(reported.Failed-counts.Failed, 0),
			Lost:     max(reported.Lost-counts.Lost, 0),
		}
		counts.Complete, counts.Failed, counts.Lost = counts.Complete+retired.Complete, counts.Failed+retired.Failed, counts.Lost+retired.Lost
		s.Summary[name], s.Retired[name] = counts, retired
	}
	if was.Children != nil {
		s.RetiredChildren = max(was.Children.Dead-s.Children.Dead, 0)
		s.Children.Dead += s.RetiredChildren
	}
}

func (im *importer) schedules() {
	launched := map[model.NamespacedID]time.Time{}
	for _, launch := range im.from.PeriodicLaunches {
		launched[model.NamespacedID{Namespace: launch.Namespace, ID: launch.ID}] = launch.Launch
	}
	for job := range where(im.tx.Jobs(), (*model.Job).LaunchesOnSchedule) {
		since, ok := launched[job.Key()]
		if !ok {
			since = im.tx.now
		}
		scheduleTable.put(im.tx, &Schedule{Job: job.Key(), Periodic: job.Periodic, Since: since})
	}
}
