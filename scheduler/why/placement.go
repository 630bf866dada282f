package why

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/scheduler/place"
)

// barred is the nodes that one obstacle keeps an allocation off.
type barred struct {
	place.Obstacle
	verdicts []place.Verdict
}

// refusal is how the available nodes answer a request.
type refusal struct {
	place.Request
	nodes     int       // that were tried
	obstacles []*barred // those that nodes meet last come first
}

// roomStage is that of the nodes which qualify, and are tried for room.
const roomStage = 3

// stage ranks obstacles by how near a node that meets one has come to taking the allocation.
func stage(o place.Obstacle) int {
	switch o.Kind {
	case place.NoRoom, place.PortTaken:
		return roomStage
	case place.SharedHost, place.SharedProperty:
		return 2
	case place.MissingVolume:
		return 1
	default:
		return 0
	}
}

// survey gathers the verdicts on requests that are alike, but for their nodes.
func survey(placer *place.Placer, requests ...place.Request) refusal {
	r := refusal{Request: requests[0]}
	known := map[place.Obstacle]*barred{}
	for _, req := range requests {
		for v := range placer.Verdicts(req) {
			if r.nodes++; v.Kind == place.NoObstacle {
				continue
			}
			if known[v.Obstacle] == nil {
				known[v.Obstacle] = &barred{Obstacle: v.Obstacle}
				r.obstacles = append(r.obstacles, known[v.Obstacle])
			}
			known[v.Obstacle].verdicts = append(known[v.Obstacle].verdicts, v)
		}
	}
	slices.SortStableFunc(r.obstacles, func(a, b *barred) int {
		return cmp.Or(cmp.Compare(stage(b.Obstacle), stage(a.Obstacle)), cmp.Compare(len(b.verdicts), len(a.verdicts)))
	})
	return r
}

// unplaced explains the allocations of a group that no node takes.
func (in *inquiry) unplaced(r *rehearsal, g *group) (findings []*model.Finding) {
	switch {
	case g.perNode && len(g.refused) > 0:
		return in.obstacles(g, survey(r.placer, g.refused...))
	case g.nowhere && in.left.looks > 0:
		return in.noNodeFits(r, g, place.Request{Job: in.Job, Group: g.TaskGroup})
	case g.nowhere, len(g.refused) == 0 && g.untried > 0, len(g.refused) > 0 && in.left.looks <= 0:
		f := stuck(model.CauseNotExamined, "No node takes it. It is not examined further, since the groups before it took too long.")
		f.advise("See the scheduler's own record", in.command("job status").Line(in.Job.ID))
		return []*model.Finding{f.Finding}
	}
	for _, req := range g.refused {
		if in.left.looks <= 0 {
			break
		}
		for _, f := range in.noNodeFits(r, g, req) {
			if !slices.ContainsFunc(findings, func(other *model.Finding) bool { return other.Text == f.Text }) {
				findings = append(findings, f)
			}
		}
	}
	return findings
}

func (in *inquiry) noNodeFits(r *rehearsal, g *group, req place.Request) []*model.Finding {
	for range in.State.Nodes() { // the available ones are surveyed, and the rest may be told of
		in.left.looks--
	}
	refused := survey(r.placer, req)
	if refused.nodes == 0 {
		return in.noNodes(req)
	}
	findings := slices.Concat(in.obstacles(g, refused), in.wouldFit(r, req))
	if len(findings) == 0 { // a later placement of the rehearsal has made room
		return []*model.Finding{waiting(model.CauseQueued, "It has room once the job's other allocations have moved.").Finding}
	}
	return findings
}

// obstacles explains what stops the nodes that come nearest. The other nodes are only counted,
// since a job is often meant to keep off them.
func (in *inquiry) obstacles(g *group, r refusal) (findings []*model.Finding) {
	if len(r.obstacles) == 0 {
		return nil
	}
	nearest := stage(r.obstacles[0].Obstacle)
	if nearest == 0 {
		r.obstacles = unmetByAll(r)
	}
	var others []string
	for _, b := range r.obstacles {
		if stage(b.Obstacle) < nearest || len(findings) == maxNamed {
			others = append(others, fmt.Sprintf("%d by %s", len(b.verdicts), title(b.Obstacle)))
			continue
		}
		findings = append(findings, in.obstacle(g, r, b).Finding)
	}
	if len(others) > 0 {
		finding{findings[0]}.note("Other nodes are ruled out: %s.", list(others))
	}
	return findings
}

// unmetByAll returns each requirement that no node meets, so that mending one does not only
// reveal the next. If it takes several together to rule all nodes out, it returns those.
func unmetByAll(r refusal) (unmet []*barred) {
	var all []place.Verdict
	for _, b := range r.obstacles {
		all = append(all, b.verdicts...)
	}
	for obstacle, meets := range place.Requirements(r.Job, r.Group) {
		repeated := slices.ContainsFunc(unmet, func(b *barred) bool { return alike(b.Obstacle, obstacle) })
		if !repeated && !slices.ContainsFunc(all, func(v place.Verdict) bool { return meets(v.Node) }) {
			if unmet = append(unmet, &barred{obstacle, all}); len(unmet) == maxNamed {
				break
			}
		}
	}
	if len(unmet) == 0 {
		return r.obstacles
	}
	return unmet
}

// alike reports whether two requirements are mended in one way, as those of a bridge's plugins are.
func alike(a, b place.Obstacle) bool {
	if a.Constraint != nil && b.Constraint != nil && a.Constraint.ImpliedBy() == model.FeatureBridge {
		return b.Constraint.ImpliedBy() == model.FeatureBridge
	}
	return title(a) == title(b)
}

func (in *inquiry) obstacle(g *group, r refusal, b *barred) finding {
	switch b.Kind {
	case place.UnmetConstraint:
		return in.constraint(r, b)
	case place.MissingDriver:
		return in.drivers(r, b)
	case place.MissingNetwork, place.MissingHostNetwork:
		return in.network(r, b)
	case place.MissingVolume:
		return in.volumes(r, b)
	case place.SharedHost, place.SharedProperty:
		return in.distinct(g, r, b)
	case place.PortTaken:
		return in.port(r, b)
	default:
		return in.room(g, r, b)
	}
}

// title names an obstacle in a few words.
func title(o place.Obstacle) string {
	switch o.Kind {
	case place.UnmetConstraint:
		return "the constraint " + written(o.Constraint)
	case place.MissingDriver:
		return "a missing driver"
	case place.MissingNetwork:
		return fmt.Sprintf("the network mode %q", o.Name)
	case place.MissingHostNetwork:
		return fmt.Sprintf("the host network %q", o.Name)
	case place.MissingVolume:
		return "a volume"
	case place.SharedHost:
		return "distinct_hosts"
	case place.SharedProperty:
		return "distinct_property " + o.Name
	case place.PortTaken:
		return fmt.Sprintf("port %d", o.Number)
	default:
		return "a lack of " + string(o.Lacks)
	}
}

// share says how many of the nodes that were tried an obstacle bars.
func (r refusal) share(b *barred) string { return r.shareOf(len(b.verdicts)) }

func (r refusal) shareOf(n int) string {
	switch {
	case r.Only != "":
		return count(n, "node")
	case n < r.nodes:
		return fmt.Sprintf("%d of %d available nodes", n, r.nodes)
	case n == 1:
		return "the only available node"
	default:
		return fmt.Sprintf("all %d available nodes", n)
	}
}

// adviseFewer offers the count that the group has room for, if it has any.
func (in *inquiry) adviseFewer(f finding, g *group) {
	if fits := g.Count - len(g.refused) - g.untried; g.scalable && fits > 0 && fits == len(g.members)+g.fitting {
		f.advise("Or make do with the allocations that fit", in.command("job scale").Line(in.Job.ID, g.Name, fmt.Sprint(fits)))
	}
}
