package consensus

import (
	"testing"
	"time"

	"github.com/hashicorp/raft"
	"github.com/shoenig/test"
)

func TestOnlyAVotersAnswerToALaterAppendConfirmsALeader(t *testing.T) {
	servers := []raft.Server{{ID: "self"}, {ID: "a"}, {ID: "b"}, {ID: "learner", Suffrage: raft.Nonvoter}}
	now := time.Now()
	before, after := now.Add(-time.Millisecond), now.Add(time.Millisecond)
	for name, c := range map[string]struct {
		from raft.ServerID
		acks []ack
		want bool
	}{
		"none":                   {"a", nil, false},
		"a later one":            {"a", []ack{{2, after}}, true},
		"one that was under way": {"a", []ack{{2, before}}, false},
		"both, out of order":     {"a", []ack{{2, after}, {2, before}}, true},
		"one of another term":    {"a", []ack{{3, after}}, false},
		"one without a vote":     {"learner", []ack{{2, after}}, false},
	} {
		var heard acks
		for _, got := range c.acks {
			heard.note(c.from, got)
		}
		test.Eq(t, c.want, heard.majority(servers, "self", ack{2, now}), test.Sprint(name))
	}
	test.True(t, new(acks).majority(servers[:1], "self", ack{2, now}))
}
