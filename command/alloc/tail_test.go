package alloc

import (
	"io"
	"strings"
	"testing"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"
)

func TestExtent(t *testing.T) {
	long := strings.Repeat("x", 3*firstTailWindow) + "\n"
	for name, c := range map[string]struct {
		extent     extent
		text, want string
	}{
		"all":           {extent{}, "a\nb\n", "a\nb\n"},
		"default tail":  {extent{tail: true}, strings.Repeat("a\n", 11), strings.Repeat("a\n", 10)},
		"unended line":  {extent{lines: new(uint64(2))}, "a\nb\nc", "b\nc"},
		"too few lines": {extent{lines: new(uint64(9))}, "\na\n", "\na\n"},
		"no lines":      {extent{lines: new(uint64(0))}, "a\n", ""},
		"empty":         {extent{tail: true}, "", ""},
		"long lines":    {extent{lines: new(uint64(2))}, "a\n" + long + long, long + long},
		"following":     {extent{lines: new(uint64(1)), follow: true}, "a\nb\n", "b\n"},
		"bytes":         {extent{bytes: new(uint64(3))}, "a\nb\n", "\nb\n"},
	} {
		t.Run(name, func(t *testing.T) {
			var out strings.Builder
			must.NoError(t, c.extent.print(&out, func(w io.Writer, origin string, offset int64, _ bool) error {
				if origin == api.OriginEnd {
					offset = max(int64(len(c.text))-offset, 0)
				}
				_, err := io.WriteString(w, c.text[offset:])
				return err
			}))
			must.Eq(t, c.want, out.String())
		})
	}
}

func TestFramesBeforeAFailureAreWritten(t *testing.T) {
	frames, errs := make(chan *api.StreamFrame, 20), make(chan error, 1)
	for range cap(frames) {
		frames <- &api.StreamFrame{Data: []byte("x")}
	}
	errs <- io.ErrUnexpectedEOF
	var out strings.Builder
	must.ErrorIs(t, copyFrames(&out, frames, errs), io.ErrUnexpectedEOF)
	must.Eq(t, cap(frames), out.Len())
}
