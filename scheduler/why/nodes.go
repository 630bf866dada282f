package why

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/quote"
	"github.com/drover-sched/drover/scheduler/place"
)

// noNodes explains why the job's pool and datacenters have no available node.
func (in *inquiry) noNodes(req place.Request) []*model.Finding {
	job := req.Job
	datacenters := strings.Join(quoted(first(job.Datacenters, maxNamed)), " or ")
	if !in.seesNodes() {
		f := stuck(model.CauseNoNodes, "No node of the pool %q is available in a datacenter that matches %s.", job.NodePool, datacenters)
		f.advise("Check the job's node_pool and datacenters, or have an operator look at the nodes", "")
		return []*model.Finding{f.Finding}
	}
	pools, inPool := tally{}, tally{}
	var unavailable []*model.Node
	for node := range in.State.Nodes() {
		switch {
		case !place.InPool(job, node):
			pools[strconv.Quote(node.NodePool)]++
		case !place.InDatacenter(job, node):
			inPool[strconv.Quote(node.Datacenter)]++
		default:
			unavailable = append(unavailable, node)
		}
	}
	var f finding
	switch {
	case len(unavailable) > 0:
		return in.unavailable(unavailable, "in the job's pool and datacenters")
	case len(inPool) > 0:
		f = stuck(model.CauseDatacenter, "No node of the pool %q is in a datacenter that matches %s.", job.NodePool, datacenters)
		f.note("The datacenter is %s.", inPool)
		f.advise("Change the job's datacenters, or add a node there. To list the nodes", quote.Nomad("node status").Line())
	case len(pools) > 0:
		f = stuck(model.CauseNodePool, "The node pool %q has no nodes.", job.NodePool)
		f.note("The pool is %s.", pools)
		f.advise("Change the job's node_pool, or start a client in that pool. To list the nodes", quote.Nomad("node status").Line())
	default:
		f = stuck(model.CauseNoNodes, "The cluster has no nodes. Servers run no tasks.")
		f.advise("Start an agent whose client block is enabled, and names these servers. To list them", quote.Nomad("server members").Line())
	}
	return []*model.Finding{f.Finding}
}

// wouldFit explains the nodes that would take an allocation, if they took any.
func (in *inquiry) wouldFit(r *rehearsal, req place.Request) []*model.Finding {
	if !in.seesNodes() {
		return nil
	}
	var revived, fitting []*model.Node
	for node := range in.State.Nodes() {
		if !node.Schedulable() {
			available := *node
			available.Status, available.SchedulingEligibility, available.DrainStrategy = model.NodeReady, model.Eligible, nil
			revived = append(revived, &available)
		}
	}
	if len(revived) == 0 {
		return nil
	}
	for v := range in.newPlacer(place.NewFleet(slices.Values(revived)), r.allocs).Verdicts(req) {
		if v.Kind == place.NoObstacle {
			node, _ := in.State.Node(v.Node.ID)
			fitting = append(fitting, node)
		}
	}
	return in.unavailable(fitting, "that would fit")
}

// unavailable has a finding for each reason why some of the nodes take no allocation.
func (in *inquiry) unavailable(nodes []*model.Node, which string) (findings []*model.Finding) {
	byCause := map[model.Cause][]*model.Node{}
	for _, node := range nodes {
		cause := model.CauseIneligible
		if node.Status != model.NodeReady {
			cause = model.CauseNodesDown
		} else if node.DrainStrategy != nil {
			cause = model.CauseDraining
		}
		byCause[cause] = append(byCause[cause], node)
	}
	for _, kind := range []struct {
		cause               model.Cause
		is, advice, command string
	}{
		{model.CauseIneligible, "ineligible", "Let it take allocations", "node eligibility -enable"},
		{model.CauseDraining, "draining", "Cancel the drain", "node drain -disable"},
		{model.CauseNodesDown, "not ready", "Start its agent, or mend its way to the servers. To see its last events", "node status"},
	} {
		nodes := byCause[kind.cause]
		if len(nodes) == 0 {
			continue
		}
		f := stuck(kind.cause, "%s %s %s %s.", count(len(nodes), "node"), which, agree(len(nodes), "is", "are"), kind.is)
		for _, node := range first(nodes, maxNamed) {
			f.note("%s %s.", nameOf(node), in.condition(node))
		}
		f.advise(kind.advice, quote.Nomad(kind.command).Line(short(nodes[0].ID)))
		findings = append(findings, f.Finding)
	}
	return findings
}

// condition says how a node stands, for a caller that may read nodes.
func (in *inquiry) condition(node *model.Node) string {
	switch {
	case node.Status != model.NodeReady:
		return fmt.Sprintf("has been %s for %s", node.Status, in.age(time.Unix(node.StatusUpdatedAt, 0)))
	case node.DrainStrategy != nil:
		return "has been draining for " + in.age(node.DrainStrategy.StartedAt)
	case node.SchedulingEligibility == model.Eligible:
		return "is ready"
	case node.LastDrain != nil && node.LastDrain.Status == model.DrainComplete:
		return "is ineligible, and was drained " + in.ago(node.LastDrain.UpdatedAt)
	}
	return "is ineligible"
}

// noteContact says when an allocation's node was last heard from.
func (in *inquiry) noteContact(f finding, a *model.Allocation) {
	if !in.seesNodes() {
		return
	}
	node, exists := in.State.Node(a.NodeID)
	if !exists {
		f.note("Node %s has been removed.", short(a.NodeID))
		return
	}
	if heard, ok := in.LastHeard(node.ID); ok {
		f.note("Node %s %s, and was last heard from %s.", nameOf(node), in.condition(node), in.ago(heard))
	} else {
		f.note("Node %s %s.", nameOf(node), in.condition(node))
	}
}
