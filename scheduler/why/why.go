// Package why explains why a job is not running.
//
// It is pure, and has no rules of its own about what is wanted or what fits: it
// rehearses a pass with the scheduler's reconciler and placer (rehearsal.go). What
// finds no node is explained in placement.go, and what has one in allocs.go.
package why

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/quote"
	"github.com/drover-sched/drover/scheduler"
	"github.com/drover-sched/drover/scheduler/place"
)

// State is a snapshot of the cluster.
type State interface {
	scheduler.State
	Alloc(id string) (*model.Allocation, bool)
	Nodes() iter.Seq[*model.Node]
	JobEvals(model.NamespacedID) iter.Seq[*model.Evaluation]
	JobVersions(model.NamespacedID) iter.Seq[*model.Job]
	Children(parent model.NamespacedID) iter.Seq[*model.Job]
	ScalingEvents(job model.NamespacedID, group string) []*model.ScalingEvent
}

// Facts is all that an explanation is made from.
type Facts struct {
	State State
	Fleet *place.Fleet // of the nodes in State
	Job   *model.Job
	Sight Sight

	// LastLaunch is a periodic job's last launch, be it made or skipped, or else when its schedule was set.
	LastLaunch time.Time
	// Unscheduled says that the leader has no worker for the job's type.
	Unscheduled bool
	// LastHeard returns the time of a node's latest heartbeat, if this server knows it.
	LastHeard func(nodeID string) (time.Time, bool)
	// Replies answer Questions. Any may be missing.
	Replies map[Question]Reply
}

// Sight is what the caller may read, beside the job and its allocations.
type Sight struct {
	Nodes, Logs, Volumes, SchedulerConfig, Agents bool
	JobsIn                                        func(namespace string) bool
}

// What an explanation says that it has left out.
const (
	hiddenNodes   = `What nodes have, and how they stand: that takes the policy node { policy = "read" }.`
	hiddenLogs    = "The task's standard error: that takes the capability read-logs."
	hiddenJobs    = "Allocations in other namespaces: those take the capability read-job there."
	hiddenVolumes = "The state of volumes and the claims on them: that takes the capability host-volume-read."
	hiddenPause   = `Whether the scheduler is paused: that takes the policy operator { policy = "read" }.`
	hiddenWorkers = `Whether the scheduler has workers: that takes the policy agent { policy = "read" }.`
)

// Explain says why a job is or is not running.
func Explain(facts Facts, now time.Time) *model.Explanation {
	return newInquiry(facts, now).explain()
}

// Questions returns what only nodes can tell. A caller that puts their replies in the facts gets more evidence from Explain.
func Questions(facts Facts, now time.Time) []Question {
	if facts.Job.Stop || facts.Job.IsParent() {
		return nil
	}
	in := newInquiry(facts, now)
	r := in.reconcile()
	for _, g := range r.groups {
		in.troubles(r, g)
	}
	return in.questions
}

func newInquiry(facts Facts, now time.Time) *inquiry {
	return &inquiry{Facts: facts, now: now, left: &budget{maxTrials, maxLooks}, withheld: map[string]bool{}}
}

// inquiry is the making of one job's explanation.
type inquiry struct {
	Facts
	now  time.Time
	left *budget // shared with the inquiries into children

	withheld  map[string]bool
	questions []Question
}

func (in *inquiry) explain() *model.Explanation {
	e := &model.Explanation{Namespace: in.Job.Namespace, JobID: in.Job.ID, Version: in.Job.Version}
	switch {
	case in.Job.Stop:
		e.Findings = []*model.Finding{in.stopped()}
	case in.Job.IsParent():
		e.Findings = in.launches()
	default:
		e.Findings, e.Groups = in.work()
	}
	e.State = standingOf(e)
	e.Summary = in.summary(e)
	e.Withheld = slices.Sorted(maps.Keys(in.withheld))
	makePrintable(e)
	return e
}

// work explains a job that has allocations of its own.
func (in *inquiry) work() (general []*model.Finding, groups []*model.GroupExplanation) {
	r := in.reconcile()
	in.findRoom(r)
	settled := true
	for _, g := range r.groups {
		shown := g.count()
		shown.Findings = slices.Concat(in.unplaced(r, g), in.keptShort(r, g), in.troubles(r, g), in.atRest(g))
		groups = append(groups, shown)
		settled = settled && g.upToDate(in.Job) && !slices.ContainsFunc(shown.Findings, needsAttention)
	}
	general = in.scheduling(r)
	if d := r.deployment; d != nil && (d.Active() || d.Status == model.DeploymentFailed && !settled) {
		general = append(general, in.deployment(r))
	}
	return general, groups
}

// sees returns allowed, and otherwise notes what is left out.
func (in *inquiry) sees(allowed bool, otherwise string) bool {
	if !allowed {
		in.withheld[otherwise] = true
	}
	return allowed
}

func (in *inquiry) seesNodes() bool { return in.sees(in.Sight.Nodes, hiddenNodes) }

// command starts a command that acts in the job's namespace.
func (in *inquiry) command(name string) quote.Command {
	return quote.Nomad(name).Pinned(in.Job.Namespace)
}

func needsAttention(f *model.Finding) bool { return f.State != model.StandingIdle }

func allFindings(e *model.Explanation) []*model.Finding {
	var all []*model.Finding
	for _, g := range e.Groups {
		all = append(all, g.Findings...)
	}
	return append(all, e.Findings...)
}

func standingOf(e *model.Explanation) model.Standing {
	for _, s := range []model.Standing{model.StandingStuck, model.StandingWaiting} {
		if slices.ContainsFunc(allFindings(e), func(f *model.Finding) bool { return f.State == s }) {
			return s
		}
	}
	if total(e).Running > 0 {
		return model.StandingHealthy
	}
	return model.StandingIdle
}

// has reports whether a finding about the whole job has one of the causes.
func has(e *model.Explanation, causes ...model.Cause) bool {
	return slices.ContainsFunc(e.Findings, func(f *model.Finding) bool { return slices.Contains(causes, f.Cause) })
}

func total(e *model.Explanation) (sum model.GroupExplanation) {
	for _, g := range e.Groups {
		sum.Desired, sum.Running, sum.Complete = sum.Desired+g.Desired, sum.Running+g.Running, sum.Complete+g.Complete
	}
	return sum
}

func (in *inquiry) summary(e *model.Explanation) string {
	job, sum := fmt.Sprintf("Job %q", in.Job.ID), total(e)
	switch {
	case in.Job.Stop:
		return job + " is stopped."
	case in.Job.IsParent() && e.State == model.StandingIdle:
		return job + " launches other jobs, and runs nothing itself."
	case in.Job.IsParent() && !has(e, model.CauseChild):
		return job + " launches other jobs, and has skipped a launch."
	case in.Job.IsParent():
		return fmt.Sprintf("%s launches other jobs, and one of them is %s.", job, e.State)
	case e.State == model.StandingIdle && !slices.ContainsFunc(in.Job.TaskGroups, func(g *model.TaskGroup) bool { return g.Count > 0 }):
		return job + " is scaled to zero."
	case sum.Desired == 0 && e.State == model.StandingIdle:
		return job + " has nothing left to run."
	case sum.Desired == 0:
		return fmt.Sprintf("%s is %s, and runs on no node.", job, e.State)
	case e.State == model.StandingIdle:
		return fmt.Sprintf("%s has finished: %d of %s complete.", job, sum.Complete, count(sum.Desired, "allocation"))
	}
	text := fmt.Sprintf("%s is %s", job, e.State)
	if has(e, model.CausePromotion, model.CauseDeploying, model.CauseDeploymentPaused, model.CauseDeploymentFailed) && sum.Running == sum.Desired {
		text += fmt.Sprintf(" in the roll-out of version %d", e.Version)
	}
	text += fmt.Sprintf(": %d of %s running", sum.Running, count(sum.Desired, "allocation"))
	if sum.Complete > 0 {
		text += fmt.Sprintf(", %d complete", sum.Complete)
	}
	return text + "."
}

// makePrintable is the one place that keeps users' text from driving a terminal. It also leaves no list null.
func makePrintable(e *model.Explanation) {
	line := func(text string) string { return quote.Controls(clip(text, maxLineLength), "") }
	lines := func(texts []string) []string {
		shown := make([]string, len(texts))
		for i, text := range texts {
			shown[i] = line(text)
		}
		return shown
	}
	e.Summary, e.Withheld, e.Findings, e.Groups = line(e.Summary), orEmpty(e.Withheld), orEmpty(e.Findings), orEmpty(e.Groups)
	for _, g := range e.Groups {
		g.Findings = orEmpty(g.Findings)
	}
	for _, f := range allFindings(e) {
		f.Text, f.Evidence, f.Allocs, f.Advice = line(f.Text), lines(f.Evidence), orEmpty(f.Allocs), orEmpty(f.Advice)
		for i := range f.Advice {
			f.Advice[i].Text = line(f.Advice[i].Text)
		}
		if f.Log != nil {
			f.Log.Lines = lines(f.Log.Lines)
		}
	}
}

func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}

// newestFirst orders allocations.
func newestFirst(a, b *model.Allocation) int {
	return cmp.Or(cmp.Compare(b.CreateIndex, a.CreateIndex), cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
}
