package msgpack

import (
	"strings"
	"testing"
	"time"

	"github.com/shoenig/test/must"
)

func TestNestsWithinCountsListsAndMaps(t *testing.T) {
	var value any = "\x91\x91\x91" // text that looks like lists
	for depth := range 40 {
		data, err := Marshal(1.5, value, value)
		must.NoError(t, err)
		must.True(t, NestsWithin(data, depth))
		must.False(t, NestsWithin(data, depth-1))
		if depth%2 == 0 {
			value = append(make([]any, 20), time.Now(), value, -1<<40)
		} else {
			value = map[string]any{"a": []byte(strings.Repeat("x", 70_000)), "b": value, "c": []int{}}
		}
	}
}
