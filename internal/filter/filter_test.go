package filter

import (
	"strings"
	"testing"

	"github.com/shoenig/test/must"
)

func TestNestingIsBounded(t *testing.T) {
	_, err := Parse(strings.Repeat("(", 200_000))
	must.ErrorContains(t, err, "16 KiB")
	_, err = Parse(strings.Repeat("(", maxLength))
	must.Error(t, err)
}
