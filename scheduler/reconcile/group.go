package reconcile

import (
	"cmp"
	"maps"
	"slices"

	"github.com/drover-sched/drover/internal/model"
)

// group reconciles one task group.
type group struct {
	*reconciler
	name   string
	spec   *model.TaskGroup // nil if no allocation of the group is wanted
	counts *model.DesiredUpdates

	slots   map[slotKey]*slot
	stopped map[string]bool     // IDs of the allocations that this plan stops
	targets map[string]bool     // for system jobs, the nodes that can take an allocation
	owed    int                 // for system jobs, the canaries that have yet to be placed
	differs map[*model.Job]bool // remembers tasksDiffer
}

// need is what a slot requires to match the job.
type need int

const (
	nothing     need = iota
	inPlace          // the occupant moves to the current version
	destructive      // the occupant gives way to the current version, at the deployment's pace
	reschedule       // a failed or unreachable allocation gets a successor
	refill           // an allocation has left
	growth           // the slot is new
)

// work lists slots by their need, each list in slot order.
type work map[need][]*slot

func (r *reconciler) newGroup(name string, spec *model.TaskGroup) *group {
	return &group{
		reconciler: r, name: name, spec: spec, counts: &model.DesiredUpdates{},
		slots: map[slotKey]*slot{}, stopped: map[string]bool{}, differs: map[*model.Job]bool{},
	}
}

func (g *group) reconcile(allocs []*model.Allocation) {
	g.out.Updates[g.name] = g.counts
	g.seat(allocs)

	var todo work
	if g.Job.Type.PerNode() {
		todo = g.survey(g.nodeSlots())
	} else {
		todo = g.survey(g.countedSlots(g.spec.Count, false, nil))
	}
	g.planDeployment(todo, allocs)

	for _, s := range todo[inPlace] {
		g.counts.InPlaceUpdate++
		g.change(&model.AllocChange{ID: s.occupant.ID, InPlace: true, DeploymentID: g.deploymentID()})
	}
	g.owed = g.canariesOwed()
	g.fill(todo)
	if g.canarying() && !g.Job.Type.PerNode() {
		canaries := g.survey(g.countedSlots(g.state().DesiredCanaries, true, todo[destructive]))
		g.fill(canaries)
		g.leave(canaries[nothing])
	}
	updates := todo[destructive][:min(len(todo[destructive]), g.allowance(todo))]
	for _, s := range updates {
		g.update(s)
	}
	g.leave(todo[nothing])
	g.leave(todo[destructive][len(updates):])
}

// countedSlots returns count slots, and clears any beyond them. Those that are
// taken come first, then those just left, then the preferred and the lowest free indexes.
func (g *group) countedSlots(count int, canary bool, preferred []*slot) []*slot {
	var taken, left []*slot
	for _, s := range g.sortedSlots() {
		switch {
		case s.canary != canary:
		case s.taken():
			taken = append(taken, s)
		default:
			left = append(left, s)
		}
	}
	slots := slices.Concat(taken, left)
	for _, s := range slots[min(count, len(slots)):] {
		g.clear(s)
	}
	slots = slots[:min(count, len(slots))]

	open := func(index int) {
		if key := (slotKey{index: index, canary: canary}); len(slots) < count && g.slots[key] == nil {
			slots = append(slots, g.slot(key))
		}
	}
	for _, s := range preferred {
		open(s.index)
	}
	for index := 0; len(slots) < count; index++ {
		open(index)
	}
	return slots
}

// nodeSlots returns a slot for each node that has an allocation or should get one.
func (g *group) nodeSlots() []*slot {
	for _, s := range g.sortedSlots() {
		m := s.occupant
		if g.spec.Count == 0 || m != nil && m.class == running && g.outdated(m) && !g.Nodes.Keeps(g.spec, m.Allocation) {
			g.clear(s)
			delete(g.slots, s.slotKey)
		}
	}
	if g.spec.Count == 0 {
		return nil
	}
	g.targets = map[string]bool{}
	for _, id := range g.Nodes.Targets(g.spec) {
		g.targets[id] = true
		g.slot(slotKey{nodeID: id})
	}
	slots := slices.DeleteFunc(g.sortedSlots(), func(s *slot) bool { return !s.taken() && !g.targets[s.nodeID] })
	if len(slots) == 0 {
		g.out.Nowhere = append(g.out.Nowhere, g.spec)
	}
	return slots
}

func (g *group) sortedSlots() []*slot {
	return slices.SortedFunc(maps.Values(g.slots), func(a, b *slot) int {
		return cmp.Or(cmp.Compare(a.index, b.index), cmp.Compare(a.nodeID, b.nodeID))
	})
}

// survey finds what each slot needs.
func (g *group) survey(slots []*slot) work {
	todo := work{}
	for _, s := range slots {
		for _, m := range s.absent {
			g.markDisconnected(m)
		}
		n := g.needOf(s)
		if s.nodeID != "" && !g.targets[s.nodeID] && n != inPlace {
			n = nothing // the node takes no new allocation
		}
		todo[n] = append(todo[n], s)
	}
	return todo
}

func (g *group) needOf(s *slot) need {
	switch m := s.occupant; {
	case m == nil && s.previous != nil && g.leftStopped(s.previous):
	case m == nil && s.previous != nil && s.previous.CreateIndex >= lastCreated(s.absent):
		return refill
	case m == nil && len(s.absent) > 0:
		return g.needOfAbsent(s.absent[len(s.absent)-1])
	case m == nil:
		return growth
	case m.class == running:
		return g.needOfRunning(m)
	case m.class == failed:
		return g.needOfFailed(m)
	case m.class == fenced && m.FollowupEvalID == g.Eval.ID:
		g.wakeAt(fenceEnd(m.Allocation, g.Now), model.TriggerAllocReschedule, g.change(&model.AllocChange{ID: m.ID}))
	}
	return nothing
}

// leftStopped reports whether a is a system job's allocation that a user has just stopped. The next evaluation replaces it.
func (g *group) leftStopped(a *model.Allocation) bool {
	return g.Job.Type == model.JobTypeSystem && g.Eval.TriggeredBy == model.TriggerAllocStop && a.DesiredTransition.SkipsReplacement()
}

func lastCreated(members []*member) uint64 {
	if len(members) == 0 {
		return 0
	}
	return members[len(members)-1].CreateIndex
}

func (g *group) needOfRunning(m *member) need {
	if _, returned := m.MarkedAt(model.ClientUnknown); returned && m.ClientStatus == model.ClientRunning {
		g.counts.Reconnect++
		g.change(&model.AllocChange{ID: m.ID, ClientStatus: model.ClientRunning})
	}
	switch {
	case !g.outdated(m):
		return nothing
	case g.tasksDiffer(m.Allocation):
		return destructive
	case g.canarying(): // it was placed with the old version since the deployment began
		return nothing
	case g.Job.Type.PerNode() || g.Nodes.Keeps(g.spec, m.Allocation): // nodeSlots has asked for system jobs
		return inPlace
	default:
		return destructive
	}
}

func (g *group) outdated(m *member) bool { return m.Job.Version != g.Job.Version }

// tasksDiffer reports whether the current version changes what a cannot change in place.
func (g *group) tasksDiffer(a *model.Allocation) bool {
	if a.Job.Version == g.Job.Version {
		return false
	}
	differs, known := g.differs[a.Job]
	if !known {
		differs = model.NeedsReplacement(a.Job, g.Job, g.name)
		g.differs[a.Job] = differs
	}
	return differs
}

// fill asks for an allocation in each slot that lacks one.
func (g *group) fill(todo work) {
	for _, s := range todo[reschedule] {
		g.reschedule(s)
	}
	for _, s := range todo[refill] {
		g.replace(s, s.previous)
		if !g.stopped[s.previous.ID] || !s.previous.DesiredTransition.ShouldMigrate() {
			g.counts.Place++ // and not counted as a migration
		}
	}
	for _, s := range todo[growth] {
		switch {
		case g.Job.Type.PerNode(), !g.halted() && !g.canarying():
			g.counts.Place++
			g.place(s)
		case s.canary && !g.halted():
			g.counts.Canary++
			g.place(s)
		}
	}
}

// update replaces a slot's occupant with the current version, if there is room for that.
func (g *group) update(s *slot) {
	p := g.place(s)
	p.Previous, p.IfPlaced = s.occupant.Allocation, g.stopping(s.occupant.Allocation, descriptionUpdating)
	p.Canary = g.canarying()
	g.counts.DestructiveUpdate++
	if p.Canary {
		g.counts.Canary++
	}
}

// replace asks for a successor to previous. Until the canaries are promoted,
// they alone run the new version.
func (g *group) replace(s *slot, previous *model.Allocation) *Placement {
	p := g.place(s)
	p.Previous = previous
	if !g.canarying() || s.canary {
		return p
	}
	old, ok := previous.Group()
	switch {
	case g.isCanary(previous):
		p.Canary = true
	case g.Job.Type.PerNode() && !g.tasksDiffer(previous): // the node suits the new version, and the tasks are the same
	case g.owed > 0 && !g.halted():
		p.Canary = true
		g.owed--
	case ok && previous.Job.Version != g.Job.Version:
		p.Job, p.Group, p.DeploymentID = previous.Job, old, ""
	}
	return p
}

func (g *group) place(s *slot) *Placement {
	p := &Placement{
		Job: g.Job, Group: g.spec, Index: s.index, NodeID: s.nodeID,
		DeploymentID: g.deploymentID(), Canary: s.canary,
	}
	g.out.Place = append(g.out.Place, p)
	return p
}
