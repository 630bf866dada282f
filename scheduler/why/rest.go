package why

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/drover-sched/drover/internal/model"
)

func (in *inquiry) stopped() *model.Finding {
	f := idle(model.CauseStopped, "It was stopped %s.", in.ago(nanos(in.Job.SubmitTime)))
	left := 0
	for a := range in.State.JobAllocs(in.Job.Key()) {
		if !a.ClientStatus.Terminal() {
			if left++; left <= maxNamed {
				f.Allocs = append(f.Allocs, a.ID)
			}
		}
	}
	if left > 0 {
		f.note("%s %s yet to end.", count(left, "allocation"), agree(left, "has", "have"))
	}
	f.advise("Start it again", in.command("job start").Line(in.Job.ID))
	return f.Finding
}

// atRest explains a group of which nothing more is asked.
func (in *inquiry) atRest(g *group) []*model.Finding {
	switch n := g.count(); {
	case g.Count == 0:
		return []*model.Finding{in.scaledToZero(g)}
	case in.Job.Type.RunsToCompletion() && !g.nowhere && len(g.wanted) == 0 && n.Complete == len(g.members):
		return []*model.Finding{in.finished(g, n)}
	}
	return nil
}

func (in *inquiry) scaledToZero(g *group) *model.Finding {
	f := idle(model.CauseScaledToZero, "Its count is 0.")
	restore := "1"
	events := in.State.ScalingEvents(in.Job.Key(), g.Name)
	if i := slices.IndexFunc(events, func(e *model.ScalingEvent) bool { return e.Count != nil }); i >= 0 && *events[i].Count == 0 {
		last := events[i]
		f.note("It was scaled from %d to 0, %s: %s", last.PreviousCount, in.ago(nanos(last.Time)), sentence(cmp.Or(last.Message, "no reason was given")))
		restore = strconv.FormatInt(max(1, last.PreviousCount), 10)
	}
	f.advise("Scale it up", in.command("job scale").Line(in.Job.ID, g.Name, restore))
	return f.Finding
}

func (in *inquiry) finished(g *group, n *model.GroupExplanation) *model.Finding {
	f := idle(model.CauseFinished, "Its work was stopped by a drain or by hand, and is not run again.")
	if len(g.members) > 0 {
		last := slices.MaxFunc(g.members, func(a, b *model.Allocation) int { return a.FailedAt().Compare(b.FailedAt()) })
		f.Text = fmt.Sprintf("Its work was done %s.", in.ago(last.FailedAt()))
	}
	if cut := n.Desired - n.Complete; cut > 0 {
		f.note("A drain ended %s early, and does not replace batch work.", count(cut, "allocation"))
	}
	if in.Job.ParentID == "" {
		f.advise("To run it again, submit a version that differs", "")
	}
	return f.Finding
}
