package why

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/drover-sched/drover/internal/model"
)

// checkPatience is how long after a task's start its check may fail, before that counts as stuck.
const checkPatience = 10 * time.Second

// unhealthy finds why a deployment does not count an allocation that runs.
func (in *inquiry) unhealthy(r *rehearsal, a *model.Allocation) (trouble, bool) {
	d := r.deployment
	if d == nil || a.DeploymentID != d.ID || a.DeploymentStatus.IsHealthy() || !d.Active() && !a.DeploymentStatus.IsUnhealthy() ||
		d.Status == model.DeploymentSuccessful {
		return trouble{}, false
	}
	verdict := fmt.Sprint(a.DeploymentStatus.HasVerdict())
	return trouble{symptom{cause: model.CauseHealth, detail: verdict}, func() finding { return in.health(a) }}, true
}

func (in *inquiry) health(a *model.Allocation) finding {
	rule := &model.UpdateStrategy{}
	if group, ok := a.Group(); ok && group.Update != nil {
		rule = group.Update
	}
	started := nanos(a.CreateTime)
	for _, t := range tasksOf(a) {
		if t.StartedAt.After(started) {
			started = t.StartedAt
		}
	}
	f := waiting(model.CauseHealth, "It has run for %s, and counts as healthy after a min_healthy_time of %s.", in.age(started), span(rule.MinHealthyTime))
	switch {
	case a.DeploymentStatus.IsUnhealthy():
		f = in.foundUnhealthy(a)
	case rule.HealthCheck == model.HealthByHand:
		f = stuck(model.CauseHealth, `It runs, and the update block has health_check = "manual", so someone must say that it is healthy.`)
		f.advise(fmt.Sprintf(`Send {"DeploymentID": %q, "HealthyAllocationIDs": [%q]} on standard input to`, a.DeploymentID, a.ID),
			in.command("operator api -X PUT").Line("/v1/deployment/allocation-health/"+a.DeploymentID))
	}
	if rule.HealthCheck == model.HealthByChecks {
		in.blameChecks(f, a, in.now.Sub(started) > checkPatience+rule.MinHealthyTime)
	}
	return f
}

func (in *inquiry) foundUnhealthy(a *model.Allocation) finding {
	f := stuck(model.CauseHealth, "It was found unhealthy %s.", in.ago(a.DeploymentStatus.Timestamp))
	for _, t := range first(tasksOf(a), maxNamed) {
		if event, _ := t.last(model.EventAllocUnhealthy); event != nil {
			f.note("Task %q: %s", t.Name, sentence(event.DisplayMessage))
		}
	}
	return f
}

// blameChecks makes a finding about the checks that health waits for, if there are any that do not pass.
func (in *inquiry) blameChecks(f finding, a *model.Allocation, late bool) {
	checks := slices.DeleteFunc(a.Checks(), func(c model.AllocCheck) bool { return c.Mode() == model.CheckReadiness })
	if len(checks) == 0 {
		return
	}
	reply := in.ask(f, a, "")
	var failing, unknown []string
	for _, check := range checks {
		name := fmt.Sprintf("%q of the service %q", check.Name, check.Service.Name)
		switch result := resultOf(check, reply); {
		case result == nil:
			unknown = append(unknown, name)
		case result.Status != model.CheckSuccess:
			if failing = append(failing, name); len(failing) <= maxNamed {
				f.note("Check %q: %s", check.Name, outcome(result))
			}
		}
	}
	switch {
	case len(failing) > 0:
		f.Text = fmt.Sprintf("It runs, but the %s %s %s not pass.", agree(len(failing), "check", "checks"), list(failing), agree(len(failing), "does", "do"))
		f.advise("Mend the service or its check. To see the latest results", in.command("alloc checks").Line(short(a.ID)))
	case len(unknown) > 0 && !a.DeploymentStatus.HasVerdict():
		f.Text = fmt.Sprintf("It runs, and waits for the %s %s.", agree(len(unknown), "check", "checks"), list(unknown))
		if slices.ContainsFunc(checks, inConsul) {
			f.note("Consul runs its own checks, and has their results.")
		}
	default:
		return
	}
	if f.Cause = model.CauseCheck; late {
		f.State = model.StandingStuck
	}
}

func inConsul(check model.AllocCheck) bool { return check.Service.Provider != model.ProviderNomad }

// resultOf returns a check's latest result, or nil. Nomad's clients give checks other IDs.
func resultOf(check model.AllocCheck, reply Reply) *model.CheckResult {
	if result := reply.Checks[check.ID]; result != nil {
		return result
	}
	var found *model.CheckResult
	for _, result := range reply.Checks {
		if result != nil && result.Check == check.Name && result.Task == check.Owner && (found == nil || result.ID < found.ID) {
			found = result
		}
	}
	return found
}

func outcome(result *model.CheckResult) string {
	text := sentence(clip(cmp.Or(result.Output, string(result.Status)), 3*maxValueLength))
	if result.StatusCode != 0 {
		text = fmt.Sprintf("status %d: %s", result.StatusCode, text)
	}
	return text
}

// culprit returns the newest allocation of a group that made the deployment fail, and has been stopped since. It may be nil.
func (r *rehearsal) culprit(g *group) (newest *model.Allocation) {
	d := r.deployment
	if d == nil || d.Status != model.DeploymentFailed {
		return nil
	}
	for _, a := range r.allocs {
		blamed := a.DeploymentID == d.ID && a.TaskGroup == g.Name && a.DeploymentStatus.IsUnhealthy()
		if blamed && a.ServerTerminal() && !a.Replaced() && (newest == nil || newestFirst(a, newest) < 0) {
			newest = a
		}
	}
	return newest
}

func (in *inquiry) lateCulprit(a *model.Allocation) trouble {
	if a.ClientStatus == model.ClientFailed {
		return in.downfall(a)
	}
	return trouble{symptom{cause: model.CauseHealth}, func() finding { return in.foundUnhealthy(a) }}
}
