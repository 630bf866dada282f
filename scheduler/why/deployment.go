package why

import (
	"maps"
	"slices"
	"strconv"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/scheduler/rollout"
)

// deployment explains a deployment that is active, or has failed.
func (in *inquiry) deployment(r *rehearsal) *model.Finding {
	d, id := r.deployment, short(r.deployment.ID)
	live := slices.DeleteFunc(slices.Clone(r.allocs), (*model.Allocation).Terminal)
	unpromoted := rollout.Unpromoted(d, nil)
	var f finding
	switch {
	case d.Status == model.DeploymentFailed:
		f = stuck(model.CauseDeploymentFailed, "Deployment %s of version %d has failed, so the roll-out goes no further.", id, d.JobVersion)
		f.note("%s", sentence(d.StatusDescription))
		in.adviseRevert(f)
	case d.Status == model.DeploymentPaused:
		f = stuck(model.CauseDeploymentPaused, "Deployment %s of version %d is paused.", id, d.JobVersion)
		f.advise("Let it go on", in.command("deployment resume").Line(id))
	case len(unpromoted) > 0 && rollout.CheckPromotion(d, slices.Values(live), nil) == nil:
		f = stuck(model.CausePromotion, "Deployment %s of version %d waits for promotion: its canaries are healthy.", id, d.JobVersion)
		f.advise("Promote them", in.command("deployment promote").Line(id))
		f.advise("Or give the version up", in.command("deployment fail").Line(id))
	default:
		f = waiting(model.CauseDeploying, "Deployment %s of version %d is under way.", id, d.JobVersion)
	}
	noteProgress(f, d, unpromoted)
	if deadline := rollout.Deadline(d); !deadline.IsZero() {
		f.note("It fails %s, unless another allocation becomes healthy.", in.until(deadline))
	}
	return f.Finding
}

// noteProgress tells how far the groups have got. Those that hold the deployment up come first.
func noteProgress(f finding, d *model.Deployment, unpromoted []string) {
	var owing, promotable, done []string
	for _, name := range slices.Sorted(maps.Keys(d.TaskGroups)) {
		switch {
		case rollout.OwesProgress(d.TaskGroups[name]):
			owing = append(owing, name)
		case slices.Contains(unpromoted, name):
			promotable = append(promotable, name)
		default:
			done = append(done, name)
		}
	}
	for _, name := range first(slices.Concat(owing, promotable, done), maxNamed) {
		if state := d.TaskGroups[name]; slices.Contains(unpromoted, name) {
			f.note("Group %q has %d of %d canaries healthy.", name, state.HealthyAllocs, state.DesiredCanaries)
		} else {
			f.note("Group %q has %d of %s healthy.", name, state.HealthyAllocs, count(state.DesiredTotal, "allocation"))
		}
	}
	switch more := len(d.TaskGroups) - maxNamed; {
	case len(owing) > maxNamed:
		f.note("It has %s, %d of them with too few healthy.", count(more, "more group"), len(owing)-maxNamed)
	case more > 0:
		f.note("It has %s, with all that is wanted healthy.", count(more, "more group"))
	}
}

func (in *inquiry) adviseRevert(f finding) {
	for version := range in.State.JobVersions(in.Job.Key()) {
		if version.Stable && version.Version < in.Job.Version {
			f.advise("Submit a version that mends the cause, or go back to the last stable one",
				in.command("job revert").Line(in.Job.ID, strconv.FormatUint(version.Version, 10)))
			return
		}
	}
	f.advise("Submit a version that mends the cause", "")
}
