package alloc

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/shoenig/test/must"
)

func TestEscaper(t *testing.T) {
	for _, c := range []struct {
		typed, sent string
		quits       bool
	}{
		{"~.", "", true},
		{"ls\r~.more", "ls\r", true},
		{"a~.\n", "a~.\n", false},
		{"~~.\r~x\r~", "~.\r~x\r~", false},
		{"~\r~.", "~\r", true},
	} {
		for _, keys := range []io.Reader{strings.NewReader(c.typed), iotest.OneByteReader(strings.NewReader(c.typed))} {
			quit := false
			sent, _ := io.ReadAll(newEscaper(keys, '~', func() { quit = true }))
			must.Eq(t, c.sent, string(sent))
			must.Eq(t, c.quits, quit)
		}
	}
}
