package deep

import (
	"testing"
	"time"

	"github.com/shoenig/test/must"
	"pgregory.net/rapid"
)

type sample struct {
	Number *int
	Lists  map[string][]*int
}

func TestCopyIsEqualAndSharesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		original := rapid.Make[sample]().Draw(t, "sample")
		copied := Copy(original)
		must.Eq(t, original, copied)
		must.True(t, Equal(original, copied))
		for _, list := range copied.Lists {
			for _, n := range append(list, copied.Number) {
				if n != nil {
					*n++
					must.False(t, Equal(original, copied))
					*n--
				}
			}
		}
	})
}

func TestEqual(t *testing.T) {
	now := time.Unix(5, 0)
	for name, c := range map[string]struct {
		a, b any
		want bool
	}{
		"nil and empty list":   {[]int(nil), []int{}, true},
		"numbers of two types": {[]any{int64(1)}, []any{1.0}, true},
		"one instant":          {now.UTC(), now.In(time.FixedZone("east", 3600)), true},
		"number and text":      {1, "1", false},
		"nil and zero":         {(*int)(nil), new(0), false},
		"other keys":           {map[string]any{"a": nil}, map[string]any{"b": nil}, false},
	} {
		must.Eq(t, c.want, Equal(c.a, c.b), must.Sprint(name))
		must.Eq(t, c.want, Equal(c.b, c.a), must.Sprint(name))
	}
}
