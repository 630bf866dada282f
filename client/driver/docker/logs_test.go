package docker

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/shoenig/test/must"
	"pgregory.net/rapid"

	"github.com/drover-sched/drover/client/allocdir"
	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/client/logrotate"
)

func stamped(nanoseconds int64, text string) string {
	return time.Unix(1, nanoseconds).UTC().Format("2006-01-02T15:04:05.000000000Z ") + text
}

// The agent may die between any two writes, to a bookmark or to a log.
func TestOutputIsLoggedOnceWheneverTheAgentDies(t *testing.T) {
	top := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		dir := allocdir.New(top, "id").Task("t")
		must.NoError(t, dir.Alloc.Build())
		defer os.RemoveAll(string(dir.Alloc))
		log, limits := allocdir.Log{Task: dir, Stream: allocdir.Stdout}, driver.Logs{MaxFiles: 100, MaxFileBytes: 16}
		texts := rapid.SliceOfN(rapid.StringMatching(`[a-z ]{1,20}\n?`), 1, 8).Draw(t, "texts")
		var messages []string
		var stamp int64
		for _, text := range texts {
			stamp += rapid.Int64Range(0, 1).Draw(t, "step")
			messages = append(messages, stamped(stamp, text))
		}
		live := func(writes int, passes ...int) {
			s := openStream(log, limits, filepath.Join(string(dir.Alloc), "bookmark"), hclog.NewNullLogger())
			defer s.close()
			announce := s.log.Announce
			s.log.Announce = func(a logrotate.Append) {
				if writes--; writes != -1 {
					announce(a)
				}
				if writes--; writes == -1 || writes == -2 {
					panic("death")
				}
			}
			defer func() { _ = recover() }()
			for _, length := range passes {
				s.rewind()
				for _, message := range messages[:length] {
					_, _ = s.Write([]byte(message))
				}
			}
		}
		for _, writes := range rapid.SliceOfN(rapid.IntRange(0, 10), 0, 4).Draw(t, "lives") {
			live(writes, rapid.IntRange(0, len(messages)).Draw(t, "cut"), len(messages))
		}
		live(1000, len(messages))
		var got []byte
		for index := range limits.MaxFiles {
			text, _ := os.ReadFile(filepath.Join(string(dir.Alloc), allocdir.LogsPath, log.FileName(index)))
			got = append(got, text...)
		}
		must.Eq(t, strings.Join(texts, ""), string(got))
	})
}

type writes []string

func (w *writes) Write(data []byte) (int, error) {
	*w = append(*w, string(data))
	return len(data), nil
}

func TestATerminalsOutputIsSplitIntoMessages(t *testing.T) {
	want := writes{stamped(1, "line\r\n"), stamped(2, "a long"), stamped(2, " line\n"), stamped(3, "no end")}
	var got writes
	must.NoError(t, copyMessages(&got, strings.NewReader(strings.Join(want, ""))))
	must.Eq(t, want, got)
}
