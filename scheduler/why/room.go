package why

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/quote"
	"github.com/drover-sched/drover/scheduler/fit"
	"github.com/drover-sched/drover/scheduler/place"
)

// maxUsers is how many of a node's largest allocations are named.
const maxUsers = 3

// resource is something that adds up on a node.
type resource struct {
	name   string
	amount func(int64) string
	free   func(*fit.Capacity, fit.Usage) int64
	taken  func(fit.Demand) int64
}

func sized(name, unit string, of func(fit.Size) int64) resource {
	return resource{
		name:   name,
		amount: func(n int64) string { return fmt.Sprintf("%d %s", n, unit) },
		free:   func(c *fit.Capacity, u fit.Usage) int64 { return max(0, of(c.Minus(u.Size()))) },
		taken:  func(d fit.Demand) int64 { return of(d.Size) },
	}
}

var resources = map[fit.Exhausted]resource{
	fit.CPU:    sized("CPU", "MHz", func(s fit.Size) int64 { return s.CPU }),
	fit.Memory: sized("memory", "MiB", func(s fit.Size) int64 { return s.MemoryMB }),
	fit.Disk:   sized("disk", "MiB", func(s fit.Size) int64 { return s.DiskMB }),
	fit.Cores: {
		name:   "reservable CPU",
		amount: func(n int64) string { return count(int(n), "core") },
		free:   func(c *fit.Capacity, u fit.Usage) int64 { return int64(len(c.FreeCores(u))) },
		taken:  func(d fit.Demand) int64 { return int64(len(d.Cores)) },
	},
}

// stock is how much of a resource one node has.
type stock struct {
	place.Verdict
	free, whole int64
}

// stocks covers every node that was tried for room, whatever it lacks first.
func (r refusal) stocks(res resource) (all []stock) {
	for _, b := range r.obstacles {
		if stage(b.Obstacle) != roomStage {
			continue
		}
		for _, v := range b.verdicts {
			all = append(all, stock{v, res.free(v.Capacity, v.Usage), res.free(v.Capacity, fit.Usage{})})
		}
	}
	return all
}

func byFree(a, b stock) int  { return cmp.Compare(a.free, b.free) }
func byWhole(a, b stock) int { return cmp.Compare(a.whole, b.whole) }

func (in *inquiry) room(g *group, r refusal, b *barred) finding {
	res, adds := resources[b.Lacks]
	if !adds {
		return in.otherLimit(r, b)
	}
	size, cores := place.Asks(r.Group)
	asked := res.taken(fit.Demand{Size: size, Cores: make([]uint16, cores)})
	lacks := func(s stock) bool { return s.Obstacle == b.Obstacle || s.free < asked }
	all := r.stocks(res)
	lacking := slices.DeleteFunc(slices.Clone(all), func(s stock) bool { return !lacks(s) })
	f := stuck(model.CauseResources, "There is too little %s on %s: an allocation asks for %s", res.name, r.shareOf(len(lacking)), res.amount(asked))
	if b.Lacks == fit.CPU && cores > 0 {
		f.Text += " and the whole time of " + count(cores, "core")
	}
	if f.Text += "."; !in.seesNodes() {
		f.advise("Ask for less, stop other work, or add a node", "")
		in.adviseFewer(f, g)
		return f
	}

	best, none, but := slices.MaxFunc(all, byFree), "none", ""
	if !lacks(best) {
		none, but = "none that lacks it", ", which is ruled out by "+title(best.Obstacle)
	}
	f.note("%s most that is free is %s, on %s%s.", r.among(len(all)), res.amount(best.free), nameOf(best.Node), but)
	if largest := slices.MaxFunc(lacking, byWhole).whole; largest < asked {
		f.note("Even empty, %s has more than %s.", none, res.amount(largest))
		f.advise("Ask for less, or add a larger node", "")
		return f
	}
	nearest := slices.MaxFunc(slices.DeleteFunc(lacking, func(s stock) bool { return s.whole < asked }), byFree)
	if nearest.Node != best.Node {
		f.note("%s is large enough, and has %s free.", nameOf(nearest.Node), res.amount(nearest.free))
	}
	in.noteUsers(f, res, nearest.Node)
	f.advise("Ask for less, stop other work, or add a node. To see what fills that one", quote.Nomad("node status").Line(short(nearest.Node.ID)))
	in.adviseFewer(f, g)
	return f
}

// among starts a sentence about the n nodes that were tried for room, and says so if there are others.
func (r refusal) among(n int) string {
	switch {
	case r.Only != "":
		return "Among the nodes that have no room for it, the"
	case n < r.nodes:
		return "Among the nodes that qualify, the"
	default:
		return "The"
	}
}

// noteUsers names the allocations that take the most of a resource on a node.
func (in *inquiry) noteUsers(f finding, res resource, node *model.Node) {
	type user struct {
		*model.Allocation
		taken int64
	}
	var users []user
	for a := range in.State.NodeAllocs(node.ID) {
		if taken := res.taken(fit.DemandOf(a.AllocatedResources)); fit.Holds(a) && taken > 0 && in.sees(in.Sight.JobsIn(a.Namespace), hiddenJobs) {
			users = append(users, user{a, taken})
		}
	}
	slices.SortFunc(users, func(a, b user) int { return cmp.Or(cmp.Compare(b.taken, a.taken), cmp.Compare(a.ID, b.ID)) })
	for _, u := range first(users, maxUsers) {
		f.note("There, %s is held by %s.", res.amount(u.taken), in.holder(u.Allocation))
	}
}

func (in *inquiry) otherLimit(r refusal, b *barred) (f finding) {
	if b.Lacks == fit.DynamicPorts {
		f = stuck(model.CausePort, "No dynamic port is free on %s.", r.share(b))
		f.advise("Widen a client's min_dynamic_port and max_dynamic_port, or add a node", "")
	} else {
		f = stuck(model.CauseResources, "The limit on the number of allocations is reached on %s.", r.share(b))
		f.advise("Raise a client's node_max_allocs, stop other work, or add a node", "")
	}
	if !in.seesNodes() {
		return f
	}
	for _, v := range first(b.verdicts, maxNamed) {
		if has := v.Node.NodeResources; b.Lacks == fit.DynamicPorts {
			f.note("%s has the ports %d to %d.", nameOf(v.Node),
				cmp.Or(has.MinDynamicPort, model.DefaultMinDynamicPort), cmp.Or(has.MaxDynamicPort, model.DefaultMaxDynamicPort))
		} else {
			f.note("%s takes %s.", nameOf(v.Node), count(v.Node.NodeMaxAllocs, "allocation"))
		}
	}
	return f
}

func (in *inquiry) port(r refusal, b *barred) finding {
	f := stuck(model.CausePort, "Port %d (%q) is taken on %s.", b.Number, b.Name, r.share(b))
	var rival *model.Allocation
	for _, v := range first(b.verdicts, maxNamed) {
		holders := in.portHolders(v.Node, b.Number)
		if !in.seesNodes() { // it must not learn whether the node reserves the port
			holders = slices.DeleteFunc(holders, func(a *model.Allocation) bool { return !in.Sight.JobsIn(a.Namespace) })
		}
		var names []string
		for _, a := range holders {
			names = append(names, in.holder(a))
			if rival == nil && in.Sight.JobsIn(a.Namespace) && a.JobKey() != in.Job.Key() && !a.ServerTerminal() {
				rival = a
			}
		}
		switch {
		case len(holders) > 0:
			f.note("On %s it is held by %s.", in.nodeOf(holders[0]), list(names))
		case !in.Sight.Nodes:
		case reserves(v, b.Number):
			f.note("On %s the client's configuration reserves it.", nameOf(v.Node))
		default:
			f.note("On %s the job itself asks for it already.", nameOf(v.Node))
		}
	}
	if rival == nil {
		f.advise("Use a dynamic port or another number, or add a node", "")
	} else {
		f.advise("Use a dynamic port or another number, add a node, or stop the job that holds it",
			quote.Nomad("job stop").Pinned(rival.Namespace).Line(rival.JobID))
	}
	return f
}

// portHolders returns the allocations that have a port, each on one of a node's addresses.
func (in *inquiry) portHolders(node *model.Node, number int) (holders []*model.Allocation) {
	for a := range in.State.NodeAllocs(node.ID) {
		if fit.Holds(a) && slices.ContainsFunc(fit.DemandOf(a.AllocatedResources).Ports, func(c fit.Claim) bool { return c.Number == number }) {
			holders = append(holders, a)
		}
	}
	return holders
}

// reserves reports whether a port is taken on one of a node's addresses even when the node is empty.
func reserves(v place.Verdict, number int) bool {
	for _, network := range v.Node.NodeResources.NodeNetworks {
		for _, address := range network.Addresses {
			if !v.Capacity.PortFree(fit.Usage{}, fit.Port{IP: address.Address, Number: number}) {
				return true
			}
		}
	}
	return false
}

// holder names an allocation that is in the way, as far as the caller may know it.
func (in *inquiry) holder(a *model.Allocation) string {
	if !in.sees(in.Sight.JobsIn(a.Namespace), hiddenJobs) {
		return "an allocation in another namespace"
	}
	text := fmt.Sprintf("allocation %s of the job %q", short(a.ID), a.JobID)
	switch {
	case a.JobKey() == in.Job.Key():
		text = fmt.Sprintf("allocation %s of this job", short(a.ID))
	case a.Namespace != in.Job.Namespace:
		text += fmt.Sprintf(" in the namespace %q", a.Namespace)
	}
	if a.ServerTerminal() {
		text += ", which is stopping"
	}
	return text
}
