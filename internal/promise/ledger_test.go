package promise

import (
	"testing"
	"time"

	"github.com/shoenig/test"
)

func TestTheModelOfVariables(t *testing.T) {
	count := func(v Verb, expect, value string, o Outcome) Call {
		return Call{Path: CounterPath, Verb: v, Expect: expect, Value: value, Outcome: o}
	}
	lock := func(v Verb, holder string, o Outcome) Call {
		return Call{Path: LockPath, Verb: v, Value: holder, Outcome: o}
	}
	for name, c := range map[string]struct {
		calls []Call
		gap   time.Duration
		legal bool
	}{
		"one wins":                {[]Call{count(Swap, "", "a", Done), count(Swap, "", "b", Refused)}, time.Second, true},
		"two win":                 {[]Call{count(Swap, "", "a", Done), count(Swap, "", "b", Done)}, time.Second, false},
		"none wins":               {[]Call{count(Swap, "", "a", Refused)}, time.Second, false},
		"a write is lost":         {[]Call{count(Swap, "", "a", Done), count(Read, "", "", Done)}, time.Second, false},
		"a rewind loses it":       {[]Call{count(Swap, "", "a", Done), count(Rewind, "", "", Done), count(Read, "", "", Done)}, time.Second, true},
		"so does a restore":       {[]Call{count(Swap, "", "a", Done), count(Restore, "", "", Done), count(Read, "", "", Done)}, time.Second, true},
		"unanswered, and made":    {[]Call{count(Swap, "", "a", Unknown), count(Read, "", "a", Done)}, time.Second, true},
		"unanswered, and not":     {[]Call{count(Swap, "", "a", Unknown), count(Read, "", "", Done)}, time.Second, true},
		"two hold the lock":       {[]Call{lock(Acquire, "a", Done), lock(Acquire, "b", Done)}, time.Second, false},
		"the lock lapses":         {[]Call{lock(Acquire, "a", Done), lock(Acquire, "b", Done)}, 2 * LockTTL, true},
		"the lock is handed on":   {[]Call{lock(Acquire, "a", Done), lock(Release, "a", Done), lock(Acquire, "b", Done)}, time.Second, true},
		"another releases it":     {[]Call{lock(Acquire, "a", Done), lock(Release, "b", Done)}, time.Second, false},
		"a free lock is withheld": {[]Call{lock(Acquire, "a", Refused)}, time.Second, false},
	} {
		var ledger Ledger
		for i := range c.calls {
			at := time.Unix(1, 0).Add(time.Duration(i) * c.gap)
			c.calls[i].Basis, c.calls[i].Began, c.calls[i].Ended = at, at, at.Add(time.Millisecond)
			ledger.Add(c.calls[i])
		}
		test.Eq(t, c.legal, ledger.Check(time.Unix(1, 0)) == nil, test.Sprint(name))
	}
}
