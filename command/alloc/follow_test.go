package alloc

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"
)

var errAway = errors.New("the agent is away")

// scriptedFollower gets one of streams at each attempt, and is refused for a nil one. The task dies with the last.
func scriptedFollower(out *strings.Builder, streams ...[]*api.StreamFrame) *follower {
	return &follower{
		out:  out,
		dead: func() bool { return len(streams) == 0 },
		open: func(string, int64) (<-chan *api.StreamFrame, <-chan error) {
			stream, errs := streams[0], make(chan error, 1)
			if stream != nil || len(streams) > 1 {
				streams = streams[1:]
			}
			if stream == nil {
				errs <- errAway
				return nil, errs
			}
			frames := make(chan *api.StreamFrame, len(stream))
			for _, frame := range stream {
				frames <- frame
			}
			close(frames)
			return frames, errs
		},
	}
}

func TestFollowPrintsEachByteOnce(t *testing.T) {
	frame := func(file string, end int64, data string) *api.StreamFrame {
		return &api.StreamFrame{File: "alloc/logs/a.b.stdout." + file, Offset: end, Data: []byte(data)}
	}
	type stream = []*api.StreamFrame
	for _, c := range []struct {
		streams []stream
		want    string
		err     error
	}{
		{[]stream{{frame("9", 2, "ab"), frame("10", 1, "c")}, nil, {frame("9", 2, "ab"), frame("10", 3, "cde"), frame("11", 1, "f")}}, "abcdef", nil},
		{[]stream{{frame("0", 2, "ab")}, {frame("4", 1, "z")}}, "abz", nil},
		{[]stream{{frame("0", 2, "ab"), frame("0", 1, "c")}}, "abc", nil}, // the file was truncated
		{[]stream{{frame("0", 2, "ab")}, nil}, "ab", errAway},
		{[]stream{nil, {frame("0", 2, "ab")}}, "", errAway},
	} {
		synctest.Test(t, func(t *testing.T) {
			var out strings.Builder
			must.ErrorIs(t, scriptedFollower(&out, c.streams...).follow(t.Context(), api.OriginStart, 0), c.err)
			must.Eq(t, c.want, out.String())
		})
	}
}
