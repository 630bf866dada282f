package sim

import (
	"errors"
	"fmt"
	"time"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/internal/promise"
	"github.com/drover-sched/drover/internal/uuid"
	"github.com/drover-sched/drover/internal/wire"
)

// contend is a user who races the others for the counter and the lock.
func (w *world) contend(name string) {
	dice, lockID := w.dice(name), uuid.Derive(name, 0)
	for n := 0; w.storming(); n++ {
		time.Sleep(upTo(dice, 10*time.Second))
		if dice.IntN(2) == 0 {
			lock := model.Variable{VariableMetadata: model.VariableMetadata{Lock: &model.VariableLock{ID: lockID, TTL: promise.LockTTL, LockDelay: time.Second}}}
			if w.write(promise.Call{Path: promise.LockPath, Verb: promise.Acquire, Value: lockID}, op.VariableAcquire, lock) == promise.Done && dice.IntN(8) > 0 {
				time.Sleep(upTo(dice, 4*time.Second))
				w.write(promise.Call{Path: promise.LockPath, Verb: promise.Release, Value: lockID}, op.VariableRelease, lock)
			}
		} else if seen, index, ok := w.readCounter(); ok {
			time.Sleep(upTo(dice, 4*time.Second))
			e := promise.Call{Path: promise.CounterPath, Verb: promise.Swap, Expect: seen.Value, Value: fmt.Sprint(name, n), Basis: seen.Began}
			next := model.Variable{VariableMetadata: model.VariableMetadata{ModifyIndex: index}, Items: model.VariableItems{"value": e.Value}}
			w.write(e, op.VariableCheckedSet, next)
		}
	}
}

func (w *world) readCounter() (e promise.Call, index uint64, ok bool) {
	e = promise.Call{Path: promise.CounterPath, Verb: promise.Read, Outcome: promise.Done, Began: time.Now()}
	reply, err := ask(w, op.GetVariable, &op.VariableRequest{Path: promise.CounterPath})
	if err != nil {
		return e, 0, false
	}
	if e.Ended = time.Now(); reply.Data != nil {
		e.Value, index = reply.Data.Items["value"], reply.Data.ModifyIndex
	}
	w.ledger.Add(e)
	return e, index, true
}

func (w *world) write(e promise.Call, action op.VariableAction, variable model.Variable) promise.Outcome {
	e.Began, variable.Path = time.Now(), e.Path
	reply, err := ask(w, op.ApplyVariable, &op.VariableApplyRequest{Op: action, Var: &variable})
	switch e.Ended = time.Now(); {
	case errors.Is(err, wire.ErrNotSent):
		return promise.Refused
	case err != nil:
		e.Outcome, e.Ended = promise.Unknown, e.Began.Add(patience)
	case reply.Result == op.VariableOK:
		e.Outcome = promise.Done
	default:
		e.Outcome = promise.Refused
	}
	w.ledger.Add(e)
	return e.Outcome
}

func (w *world) checkLedger() {
	if _, _, ok := w.readCounter(); !ok {
		w.breach(promise.Converges, "the counter cannot be read")
	}
	if err := w.ledger.Check(w.began); err != nil {
		w.breach(promise.Linearizable, "%v", err)
	}
}
