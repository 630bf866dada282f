package promise

import "github.com/anishathalye/porcupine"

// register is what the model knows of a variable.
type register struct {
	value    string
	anything bool
	safeTill int64 // before which a lock cannot have lapsed
}

// after returns what a register may be after a call, which is nothing if the call cannot have gone so.
func (r register) after(c Call) (next []register) {
	could := func(value string) bool {
		return r.anything || r.value == value || c.Path == LockPath && value == "" && c.Ended.UnixNano() >= r.safeTill
	}
	var succeeds, fails bool
	written := register{value: c.Value}
	switch c.Verb {
	case Restore, Rewind:
		return []register{{anything: true}}
	case Read:
		succeeds = could(c.Value)
	case Swap:
		succeeds, fails = could(c.Expect), r.anything || r.value != c.Expect
	case Acquire, Release:
		succeeds, fails = could(c.Value) || c.Verb == Acquire && could(""), r.anything || r.value != c.Value && r.value != ""
		if written.safeTill = c.Began.Add(LockTTL).UnixNano(); c.Verb == Release {
			written = register{}
		}
	}
	if succeeds && c.Outcome != Refused {
		next = append(next, written)
	}
	if fails && c.Outcome == Refused || c.Outcome == Unknown {
		next = append(next, r)
	}
	return next
}

var registerModel = (&porcupine.NondeterministicModel{
	Init: func() []any { return []any{register{}} },
	Step: func(state, call, _ any) (next []any) {
		for _, r := range state.(register).after(call.(Call)) {
			next = append(next, r)
		}
		return next
	},
	Equal: func(a, b any) bool { return a == b },
}).ToModel()
