// Package statetest drives a state.Store in tests, without Raft and on a clock of its own.
package statetest

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/model/modeltest"
	"github.com/drover-sched/drover/internal/msgpack"
	"github.com/drover-sched/drover/internal/uuid"
	"github.com/drover-sched/drover/nomad/state"
	"github.com/drover-sched/drover/scheduler"
	"github.com/drover-sched/drover/scheduler/place"
)

// World is a store whose history follows from the calls made on it, and from nothing else.
type World struct {
	state.Unreplicated
	Now time.Time
	// Log takes the commands of Try and Do. A test may wrap it.
	Log state.Log

	t    must.T
	rand *rand.Rand
	ids  int
}

// New returns an empty world.
func New(t must.T) *World {
	log := state.Unreplicated{Store: state.New()}
	return &World{Unreplicated: log, Log: log, Now: modeltest.Epoch, t: t, rand: rand.New(rand.NewPCG(1, 2))}
}

// NewID returns the next of a fixed sequence of IDs.
func (w *World) NewID() string {
	w.ids++
	return uuid.Derive("statetest", w.ids)
}

// Try applies a command.
func Try[R any](w *World, cmd state.Command[R]) (R, error) {
	w.t.Helper()
	entry, err := state.Encode(cmd, w.Now, w.NewID())
	must.NoError(w.t, err)
	result, _, err := state.CommitEntry[R](context.Background(), w.Log, entry)
	return result, err
}

// Do applies a command that must succeed.
func Do[R any](w *World, cmd state.Command[R]) R {
	w.t.Helper()
	result, err := Try(w, cmd)
	must.NoError(w.t, err)
	return result
}

// AddNode registers a ready node.
func (w *World) AddNode() *model.Node {
	w.t.Helper()
	node := modeltest.Node()
	node.ID, node.SecretID = w.NewID(), model.Credential(w.NewID())
	Do(w, state.RegisterNode{Node: node})
	stored, _ := w.Read().Node(node.ID)
	return stored
}

// Plan makes one pass for an evaluation, and does not apply it.
func (w *World) Plan(evalID string) *model.Plan {
	w.t.Helper()
	eval, ok := w.Read().Eval(evalID)
	must.True(w.t, ok)
	return w.PlanFor(eval)
}

// PlanFor is Plan for an evaluation that need not be stored.
func (w *World) PlanFor(eval *model.Evaluation) *model.Plan {
	now := w.Read()
	return scheduler.Schedule(scheduler.Pass{
		State: now, Fleet: place.NewFleet(now.Nodes()), Eval: eval, Now: w.Now, Rand: w.rand, NewID: w.NewID,
	})
}

// Schedule gives one pass to each evaluation that is pending and due, or blocked.
func (w *World) Schedule() {
	w.t.Helper()
	for listed := range w.Read().Evals() {
		if eval, ok := w.Read().Eval(listed.ID); ok && !eval.Terminal() && !eval.WaitUntil.After(w.Now) {
			must.True(w.t, Do(w, state.NewApplyPlan(w.Plan(eval.ID))).Whole)
		}
	}
}

// Run registers a job and schedules. It returns the job's live allocations.
func (w *World) Run(job *model.Job) []*model.Allocation {
	w.t.Helper()
	Do(w, state.RegisterJob{Job: job})
	w.Schedule()
	return slices.Collect(w.Read().LiveJobAllocs(job.Key()))
}

// Report has the client of each allocation report a status.
func (w *World) Report(status model.ClientStatus, allocs ...*model.Allocation) {
	w.t.Helper()
	for _, alloc := range allocs {
		Do(w, state.ReportAllocs{NodeID: alloc.NodeID, Reports: []*model.Allocation{{ID: alloc.ID, ClientStatus: status}}})
	}
}

// Snapshot returns the state as it would be saved.
func Snapshot(t must.T, r *state.Reader) []byte {
	t.Helper()
	var saved bytes.Buffer
	must.NoError(t, r.Save(&saved))
	return saved.Bytes()
}

// Dump returns all of the state, in a form that is equal for equal states.
func Dump(t must.T, r *state.Reader) []any {
	t.Helper()
	var values []any
	for in := bufio.NewReader(bytes.NewReader(Snapshot(t, r))); ; {
		var value any
		err := msgpack.Read(in, &value, math.MaxInt)
		if errors.Is(err, io.EOF) {
			return values
		}
		must.NoError(t, err)
		values = append(values, value)
	}
}
