package sim

import (
	"testing"
	"time"

	"github.com/shoenig/test"
)

func TestTheModelOfVariables(t *testing.T) {
	count := func(v verb, expect, value string, o outcome) entry {
		return entry{path: counterPath, verb: v, expect: expect, value: value, outcome: o}
	}
	lock := func(v verb, holder string, o outcome) entry {
		return entry{path: lockPath, verb: v, value: holder, outcome: o}
	}
	for name, c := range map[string]struct {
		calls []entry
		gap   time.Duration
		legal bool
	}{
		"one wins":                {[]entry{count(swap, "", "a", done), count(swap, "", "b", refused)}, time.Second, true},
		"two win":                 {[]entry{count(swap, "", "a", done), count(swap, "", "b", done)}, time.Second, false},
		"none wins":               {[]entry{count(swap, "", "a", refused)}, time.Second, false},
		"a write is lost":         {[]entry{count(swap, "", "a", done), count(read, "", "", done)}, time.Second, false},
		"a rewind loses it":       {[]entry{count(swap, "", "a", done), {verb: rewind}, count(read, "", "", done)}, time.Second, true},
		"unanswered, and made":    {[]entry{count(swap, "", "a", unknown), count(read, "", "a", done)}, time.Second, true},
		"unanswered, and not":     {[]entry{count(swap, "", "a", unknown), count(read, "", "", done)}, time.Second, true},
		"two hold the lock":       {[]entry{lock(acquire, "a", done), lock(acquire, "b", done)}, time.Second, false},
		"the lock lapses":         {[]entry{lock(acquire, "a", done), lock(acquire, "b", done)}, 2 * lockTTL, true},
		"the lock is handed on":   {[]entry{lock(acquire, "a", done), lock(release, "a", done), lock(acquire, "b", done)}, time.Second, true},
		"another releases it":     {[]entry{lock(acquire, "a", done), lock(release, "b", done)}, time.Second, false},
		"a free lock is withheld": {[]entry{lock(acquire, "a", refused)}, time.Second, false},
	} {
		for i := range c.calls {
			at := time.Unix(1, 0).Add(time.Duration(i) * c.gap)
			c.calls[i].basis, c.calls[i].began, c.calls[i].ended = at, at, at.Add(time.Millisecond)
		}
		test.Eq(t, c.legal, explains(c.calls), test.Sprint(name))
	}
}
