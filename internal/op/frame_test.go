package op

import (
	"bufio"
	"bytes"
	"io"
	"testing"

	"github.com/shoenig/test/must"
)

// FuzzFrames reads any bytes as each kind of stream. The payloads that they yield survive being sent on.
func FuzzFrames(f *testing.F) {
	var frames, archive bytes.Buffer
	must.NoError(f, WriteFrame(&frames, []byte("line\n")))
	must.NoError(f, WriteErrorFrame(&frames, NotFound("no such file")))
	sendFrames(&archive, bytes.NewReader([]byte("archive")))
	f.Add(frames.Bytes())
	f.Add(frames.Bytes()[:frames.Len()-3])
	f.Add(archive.Bytes())
	f.Add([]byte("\x81\xa7Payload\xc6\xff\xff\xff\xff"))

	payloads := func(in io.Reader) (all []string) {
		for payload, err := range ReadFrames(in) {
			if err == nil {
				all = append(all, string(payload))
			}
		}
		return all
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var relayed bytes.Buffer
		read := payloads(bytes.NewReader(data))
		for _, payload := range read {
			must.NoError(t, WriteFrame(&relayed, []byte(payload)))
		}
		must.Eq(t, read, payloads(&relayed))

		uploaded, _ := io.ReadAll(&upload{frames: bufio.NewReader(bytes.NewReader(data))})
		must.LessEq(t, len(data), len(uploaded))
		reply, err := readSnapshotReply(bufio.NewReader(bytes.NewReader(data)))
		must.NotEq(t, reply == nil, err == nil)
	})
}
