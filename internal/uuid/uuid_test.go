package uuid

import (
	"testing"

	"github.com/shoenig/test/must"
)

func TestEveryPrefixOfANewIDIsValid(t *testing.T) {
	id := New()
	must.NotEq(t, id, New())
	for n := range Len + 1 {
		must.True(t, ValidPrefix(id[:n]))
		must.Eq(t, n == Len, Valid(id[:n]))
		must.Eq(t, min(n, 8), len(Short(id[:n])))
	}
}

func TestInvalidPrefixes(t *testing.T) {
	for _, prefix := range []string{"g", "-", "123456789", "é", New() + "0"} {
		must.False(t, ValidPrefix(prefix), must.Sprint(prefix))
	}
}
