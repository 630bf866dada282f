package reconcile

import (
	"cmp"
	"slices"
	"time"

	"github.com/drover-sched/drover/internal/model"
)

// Why an allocation was stopped or marked. Programs match these texts.
const (
	descriptionNotNeeded    = "alloc not needed due to job update"
	descriptionUpdating     = "alloc is being updated due to job update"
	descriptionMigrating    = "alloc is being migrated"
	descriptionTainted      = "alloc not needed as node is tainted"
	descriptionLost         = "alloc is lost since its node is down"
	descriptionRescheduled  = "alloc was rescheduled because it failed"
	descriptionReconnected  = "alloc not needed due to disconnected client reconnect"
	descriptionDisconnected = "alloc is unknown since its node is disconnected"
)

// whyMoved returns the description of an allocation that is stopped by a drain or by hand.
func whyMoved(a *model.Allocation) string {
	if a.Job.Type.PerNode() {
		return descriptionTainted
	}
	return descriptionMigrating
}

// slotKey names a place for one allocation.
type slotKey struct {
	index  int
	nodeID string // for system jobs, whose index is always 0
	canary bool   // canaries run beside the allocations of the same index
}

// slot holds the allocations that have a claim to one place.
type slot struct {
	slotKey
	occupant *member
	absent   []*member         // out of reach, oldest first
	previous *model.Allocation // the last to leave, if nothing has followed it
}

// taken reports whether the slot counts towards the group's count.
func (s *slot) taken() bool { return s.occupant != nil || len(s.absent) > 0 }

// seat classifies the allocations, does what follows from the class alone, and
// leaves each slot with at most one occupant.
func (g *group) seat(allocs []*model.Allocation) {
	slices.SortFunc(allocs, func(a, b *model.Allocation) int {
		return cmp.Or(cmp.Compare(a.CreateIndex, b.CreateIndex), cmp.Compare(a.ID, b.ID))
	})
	for _, a := range allocs {
		if a.ServerTerminal() && g.stranded(a) {
			g.change(&model.AllocChange{ID: a.ID, ClientStatus: model.ClientLost})
		}
		switch m := (&member{Allocation: a, class: g.classify(a)}); m.class {
		case gone:
		case unwanted:
			g.stop(a, descriptionNotNeeded)
		case vacated:
			g.vacate(a)
		case lost:
			g.lose(a)
		case migrating:
			g.migrate(a)
		case exited:
			g.stop(a, descriptionNotNeeded)
			g.vacate(a)
		case disconnecting, disconnected:
			s := g.slotOf(a)
			s.absent = append(s.absent, m)
		case fenced, failed, running, finished:
			g.occupy(m)
		}
	}
}

func (g *group) slotOf(a *model.Allocation) *slot {
	if g.Job.Type.PerNode() {
		return g.slot(slotKey{nodeID: a.NodeID})
	}
	return g.slot(slotKey{index: a.Index(), canary: a.DeploymentStatus.IsCanary() && g.canarying()})
}

func (g *group) slot(key slotKey) *slot {
	s, ok := g.slots[key]
	if !ok {
		s = &slot{slotKey: key}
		g.slots[key] = s
	}
	return s
}

func (g *group) vacate(a *model.Allocation) {
	if !a.Replaced() {
		g.slotOf(a).previous = a
	}
}

func (g *group) lose(a *model.Allocation) {
	change := g.stop(a, descriptionLost)
	change.ClientStatus = model.ClientLost
	if end := fenceEnd(a, g.Now); !g.due(end) {
		g.wakeAt(end, model.TriggerAllocReschedule, change)
		g.occupy(&member{Allocation: a, class: fenced})
		return
	}
	g.vacate(a)
}

func (g *group) migrate(a *model.Allocation) {
	g.release(a, whyMoved(a))
	if g.drainedForGood(a) && !g.runsAgain(a) {
		g.counts.Stop++
		g.occupy(&member{Allocation: a, class: finished})
		return
	}
	g.counts.Migrate++
	g.vacate(a)
}

// occupy puts m in its slot. If an older allocation is there, one of the two has to go.
func (g *group) occupy(m *member) {
	s := g.slotOf(m.Allocation)
	older := s.occupant
	if older == nil {
		s.occupant = m
		return
	}
	loser := m
	if !g.outlasts(older, m) {
		s.occupant, loser = m, older
	}
	if _, returned := older.MarkedAt(model.ClientUnknown); returned {
		g.dismiss(loser, descriptionReconnected)
	} else {
		g.dismiss(loser, descriptionNotNeeded)
	}
}

// outlasts reports whether the original stays, rather than a later allocation in its slot.
func (g *group) outlasts(original, later *member) bool {
	if original.class != later.class {
		return original.class > later.class
	}
	if original.class != running || later.Job.Version > original.Job.Version {
		return false
	}
	switch disconnectOf(original.Allocation).Reconcile {
	case model.ReconcileKeepOriginal:
		return true
	case model.ReconcileKeepReplacement:
		return false
	case model.ReconcileLongestRunning:
		return !g.runningSince(later.Allocation).Before(g.runningSince(original.Allocation))
	default:
		return later.ClientStatus != model.ClientRunning || score(original.Allocation) >= score(later.Allocation)
	}
}

// runningSince returns the last start of the leader task, or else of the main task that has run longest.
func (g *group) runningSince(a *model.Allocation) time.Time {
	since := g.Now
	for _, task := range g.spec.Tasks {
		state := a.TaskStates[task.Name]
		if state == nil || state.State != model.TaskRunning || task.Lifecycle != nil {
			continue
		}
		started := slices.MaxFunc([]time.Time{state.StartedAt, state.LastRestart}, time.Time.Compare)
		if task.Leader {
			return started
		}
		if started.Before(since) {
			since = started
		}
	}
	return since
}

// score returns how well a's node scored when it was chosen.
func score(a *model.Allocation) float64 {
	if a.Metrics == nil || len(a.Metrics.ScoreMetaData) == 0 {
		return 0
	}
	return a.Metrics.ScoreMetaData[0].NormScore
}

// clear stops all that is in a slot that the group no longer has.
func (g *group) clear(s *slot) {
	if s.occupant != nil {
		g.dismiss(s.occupant, descriptionNotNeeded)
	}
	for _, m := range s.absent {
		g.dismiss(m, descriptionNotNeeded)
	}
}

// dismiss stops a member of a slot, unless this plan or an earlier one has.
func (g *group) dismiss(m *member, description string) {
	if !m.ServerTerminal() && !g.stopped[m.ID] {
		g.stop(m.Allocation, description)
	}
}

// stop releases an allocation, and counts it as stopped unless it has ended.
func (g *group) stop(a *model.Allocation, description string) *model.AllocChange {
	if !a.ClientStatus.Terminal() {
		g.counts.Stop++
	}
	return g.release(a, description)
}

// release tells an allocation to stop. For one that has ended, that gives up its slot.
func (g *group) release(a *model.Allocation, description string) *model.AllocChange {
	g.stopped[a.ID] = true
	g.Nodes.Release(a)
	return g.change(g.stopping(a, description))
}

func (g *group) stopping(a *model.Allocation, description string) *model.AllocChange {
	change := &model.AllocChange{ID: a.ID, DesiredStatus: model.DesiredStop, DesiredDescription: description}
	if g.stranded(a) {
		change.ClientStatus = model.ClientLost
	}
	return change
}

func (g *group) change(change *model.AllocChange) *model.AllocChange {
	g.out.Change = append(g.out.Change, change)
	g.out.Updates[g.name] = g.counts
	return change
}
