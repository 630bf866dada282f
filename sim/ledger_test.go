package sim

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/internal/uuid"
	"github.com/drover-sched/drover/internal/wire"
)

const (
	counterPath = "counter"
	lockPath    = "lock"
	lockTTL     = 10 * time.Second
)

type verb string

const (
	read    verb = "read"
	swap    verb = "check-and-set"
	acquire verb = "acquire"
	release verb = "release"
	rewind  verb = "rewind" // after which the variable may hold anything
)

type outcome string

const (
	done    outcome = "done"
	refused outcome = "refused"
	unknown outcome = "unknown" // it may or may not have had its effect
)

// entry is one call. A variable's value is the counter's item, which is never written twice, or the lock's holder.
type entry struct {
	path          string
	verb          verb
	expect, value string
	outcome       outcome
	basis         time.Time // when the read began that a swap rests on
	began, ended  time.Time
}

// ledger records what users were told about variables.
type ledger struct {
	mu      sync.Mutex
	entries []entry
}

func (l *ledger) add(e entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entries = append(l.entries, e)
}

func (l *ledger) rewound() {
	for _, path := range []string{counterPath, lockPath} {
		l.add(entry{path: path, verb: rewind, began: time.Now(), ended: time.Now()})
	}
}

// contend is a user who races the others for the counter and the lock.
func (w *world) contend(name string) {
	dice, lockID := w.dice(name), uuid.Derive(name, 0)
	for n := 0; w.storming(); n++ {
		time.Sleep(upTo(dice, 10*time.Second))
		if dice.IntN(2) == 0 {
			lock := model.Variable{VariableMetadata: model.VariableMetadata{Lock: &model.VariableLock{ID: lockID, TTL: lockTTL, LockDelay: time.Second}}}
			if w.write(entry{path: lockPath, verb: acquire, value: lockID}, op.VariableAcquire, lock) == done && dice.IntN(8) > 0 {
				time.Sleep(upTo(dice, 4*time.Second))
				w.write(entry{path: lockPath, verb: release, value: lockID}, op.VariableRelease, lock)
			}
		} else if seen, index, ok := w.readCounter(); ok {
			time.Sleep(upTo(dice, 4*time.Second))
			e := entry{path: counterPath, verb: swap, expect: seen.value, value: fmt.Sprint(name, n), basis: seen.began}
			next := model.Variable{VariableMetadata: model.VariableMetadata{ModifyIndex: index}, Items: model.VariableItems{"value": e.value}}
			w.write(e, op.VariableCheckedSet, next)
		}
	}
}

func (w *world) readCounter() (e entry, index uint64, ok bool) {
	e = entry{path: counterPath, verb: read, outcome: done, began: time.Now()}
	reply, err := ask(w, op.GetVariable, &op.VariableRequest{Path: counterPath})
	if err != nil {
		return e, 0, false
	}
	if e.ended = time.Now(); reply.Data != nil {
		e.value, index = reply.Data.Items["value"], reply.Data.ModifyIndex
	}
	w.ledger.add(e)
	return e, index, true
}

func (w *world) write(e entry, action op.VariableAction, variable model.Variable) outcome {
	e.began, variable.Path = time.Now(), e.path
	reply, err := ask(w, op.ApplyVariable, &op.VariableApplyRequest{Op: action, Var: &variable})
	switch e.ended = time.Now(); {
	case errors.Is(err, wire.ErrNotSent):
		return refused
	case err != nil:
		e.outcome, e.ended = unknown, e.began.Add(patience)
	case reply.Result == op.VariableOK:
		e.outcome = done
	default:
		e.outcome = refused
	}
	w.ledger.add(e)
	return e.outcome
}

// register is what the model knows of a variable.
type register struct {
	value    string
	anything bool
	safeTill int64 // before which a lock cannot have lapsed
}

// after returns what a register may be after a call, which is nothing if the call cannot have gone so.
func (r register) after(e entry) (next []register) {
	could := func(value string) bool {
		return r.anything || r.value == value || e.path == lockPath && value == "" && e.ended.UnixNano() >= r.safeTill
	}
	var succeeds, fails bool
	written := register{value: e.value}
	switch e.verb {
	case rewind:
		return []register{{anything: true}}
	case read:
		succeeds = could(e.value)
	case swap:
		succeeds, fails = could(e.expect), r.anything || r.value != e.expect
	case acquire, release:
		succeeds, fails = could(e.value) || e.verb == acquire && could(""), r.anything || r.value != e.value && r.value != ""
		if written.safeTill = e.began.Add(lockTTL).UnixNano(); e.verb == release {
			written = register{}
		}
	}
	if succeeds && e.outcome != refused {
		next = append(next, written)
	}
	if fails && e.outcome == refused || e.outcome == unknown {
		next = append(next, r)
	}
	return next
}

var registerModel = (&porcupine.NondeterministicModel{
	Init: func() []any { return []any{register{}} },
	Step: func(state, call, _ any) (next []any) {
		for _, r := range state.(register).after(call.(entry)) {
			next = append(next, r)
		}
		return next
	},
	Equal: func(a, b any) bool { return a == b },
}).ToModel()

// explains reports whether some order of one variable's calls accounts for all their outcomes.
func explains(entries []entry) bool {
	var calls []porcupine.Operation
	for _, e := range entries {
		// An index from before a rewind may since have been given to another value.
		if e.verb == swap && slices.ContainsFunc(entries, func(r entry) bool {
			return r.verb == rewind && !r.began.Before(e.basis) && !r.began.After(e.ended)
		}) {
			e.verb = rewind
		}
		calls = append(calls, porcupine.Operation{Input: e, Call: e.began.UnixNano(), Return: e.ended.UnixNano()})
	}
	return porcupine.CheckOperations(registerModel, calls)
}

func (w *world) checkLedger() {
	if _, _, ok := w.readCounter(); !ok {
		w.breach(converges, "the counter cannot be read")
	}
	for _, path := range []string{counterPath, lockPath} {
		entries := slices.DeleteFunc(slices.Clone(w.ledger.entries), func(e entry) bool { return e.path != path })
		if explains(entries) {
			continue
		}
		var calls strings.Builder
		for _, e := range entries {
			fmt.Fprintf(&calls, "\n%v to %v: %s %q to %q: %s", e.began.Sub(w.began), e.ended.Sub(w.began), e.verb, e.expect, e.value, e.outcome)
		}
		w.breach(linearizable, "no order explains the calls on %s:%s", path, &calls)
	}
}
