package model

import (
	"fmt"
	"slices"
	"strconv"
	"time"
)

// Values of RescheduleTracker.LastReschedule.
const (
	RescheduleSucceeded   = "ok"
	RescheduleNoPlacement = "no placement"
)

// unlimitedHistory is how many past reschedules an unlimited policy hands on.
const unlimitedHistory = 5

// Held reports whether the allocation has failed, still fills its slot of job,
// and will be replaced only if a user asks. Job is the current version, or nil.
func (a *Allocation) Held(job *Job) bool {
	if job == nil || job.Stop || job.Type == JobTypeSystem || !a.AwaitsReplacement() {
		return false
	}
	if a.Job != nil && a.Job.CreateIndex != job.CreateIndex {
		return false
	}
	group, ok := job.Group(a.TaskGroup)
	if !ok {
		return false
	}
	_, eligible := a.NextReschedule(group.ReschedulePolicy)
	return !eligible || job.Type.PerNode()
}

// reviveMetaKey is the job's own say in whether registering it replaces held allocations.
const reviveMetaKey = "revive_on_resubmit"

// Revives reports whether registering the job replaces held allocations, given the server's setting.
func (j *Job) Revives(byDefault bool) (bool, error) {
	text, set := j.Meta[reviveMetaKey]
	if !set {
		return byDefault, nil
	}
	revive, err := strconv.ParseBool(text)
	if err != nil {
		return false, fmt.Errorf("the job's meta %s is %q, and must be true or false", reviveMetaKey, text)
	}
	return revive, nil
}

// AwaitsReplacement reports whether the allocation has failed, is still wanted
// and has no successor. These are the ones that ForceReschedule applies to.
func (a *Allocation) AwaitsReplacement() bool {
	return a.ClientStatus == ClientFailed && a.DesiredStatus == DesiredRun && !a.Replaced()
}

// Replaced reports whether another allocation has taken over. One that came
// back from a disconnect and outlasted its stand-in has not been replaced.
func (a *Allocation) Replaced() bool {
	_, reconnected := a.MarkedAt(ClientRunning)
	return a.NextAllocation != "" && !reconnected
}

// MarkedAt reports whether status is the last that the servers set, and when they did.
func (a *Allocation) MarkedAt(status ClientStatus) (time.Time, bool) {
	if len(a.AllocStates) == 0 {
		return time.Time{}, false
	}
	last := a.AllocStates[len(a.AllocStates)-1]
	return last.Time, last.Value == status
}

// FailedAt returns when the allocation went out of service: when it was cut off
// if it is unknown, and otherwise when its last task ended.
func (a *Allocation) FailedAt() time.Time {
	if at, ok := a.MarkedAt(ClientUnknown); ok && a.ClientStatus == ClientUnknown {
		return at
	}
	var last time.Time
	for _, task := range a.TaskStates {
		if task != nil && task.FinishedAt.After(last) {
			last = task.FinishedAt
		}
	}
	if last.IsZero() {
		// ModifyTime would move, and in the end carry a held allocation out of its interval.
		return time.Unix(0, a.CreateTime)
	}
	return last
}

// NextReschedule returns when policy, which may be nil, replaces the failed
// allocation, and whether it does at all. Neither changes as time passes.
func (a *Allocation) NextReschedule(policy *ReschedulePolicy) (time.Time, bool) {
	return a.RescheduleAfter(policy, a.FailedAt())
}

// RescheduleAfter is NextReschedule for a failure at a given time.
func (a *Allocation) RescheduleAfter(policy *ReschedulePolicy, failure time.Time) (time.Time, bool) {
	if !policy.Enabled() || !policy.Unlimited && len(a.attempts(policy, failure)) >= policy.Attempts {
		return time.Time{}, false
	}
	return failure.Add(a.rescheduleDelay(policy, failure)), true
}

// Rescheduled returns the tracker of the allocation that replaces a, which failed at failure.
func (a *Allocation) Rescheduled(policy *ReschedulePolicy, failure, now time.Time) *RescheduleTracker {
	event := &RescheduleEvent{RescheduleTime: now.UnixNano(), PrevAllocID: a.ID, PrevNodeID: a.NodeID}
	kept := a.Reschedules()
	kept = kept[max(0, len(kept)-unlimitedHistory):]
	if policy.Enabled() {
		event.Delay = a.rescheduleDelay(policy, failure)
		if !policy.Unlimited {
			kept = a.attempts(policy, failure)
		}
	}
	return &RescheduleTracker{Events: append(slices.Clip(kept), event), LastReschedule: RescheduleSucceeded}
}

// Reschedules returns the replacements that led to the allocation, oldest first.
func (a *Allocation) Reschedules() []*RescheduleEvent {
	if a.RescheduleTracker == nil {
		return nil
	}
	return a.RescheduleTracker.Events
}

// attempts returns the reschedules that count against a failure at that time.
func (a *Allocation) attempts(policy *ReschedulePolicy, failure time.Time) []*RescheduleEvent {
	return slices.DeleteFunc(slices.Clone(a.Reschedules()), func(e *RescheduleEvent) bool {
		return failure.Sub(time.Unix(0, e.RescheduleTime)) >= policy.Interval
	})
}

func (a *Allocation) rescheduleDelay(policy *ReschedulePolicy, failure time.Time) time.Duration {
	past := a.Reschedules()
	if len(past) == 0 {
		return policy.Delay
	}
	last := past[len(past)-1]
	delay := policy.Delay
	switch policy.DelayFunction {
	case DelayExponential:
		delay = 2 * last.Delay
	case DelayFibonacci:
		// A delay below its predecessor began the series anew.
		if len(past) > 1 && past[len(past)-2].Delay <= last.Delay {
			delay = past[len(past)-2].Delay + last.Delay
		}
	default:
		return delay
	}
	if policy.MaxDelay <= 0 || delay <= policy.MaxDelay {
		return max(delay, policy.Delay)
	}
	if failure.Sub(time.Unix(0, last.RescheduleTime)) > policy.MaxDelay {
		return policy.Delay
	}
	return policy.MaxDelay
}
