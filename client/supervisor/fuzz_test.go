package supervisor

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/client/sandbox"
)

func encoded[T request | reply](t testing.TB, message T) []byte {
	var out bytes.Buffer
	must.NoError(t, send(&out, message))
	return out.Bytes()
}

// checkResent checks that a message which was understood is understood alike by the next reader.
func checkResent[T request | reply](t *testing.T, data []byte) {
	message, err := receive[T](bytes.NewReader(data))
	if err != nil {
		return
	}
	sent := encoded(t, message)
	again, err := receive[T](bytes.NewReader(sent))
	must.NoError(t, err)
	must.Eq(t, sent, encoded(t, again))
}

func FuzzProtocol(f *testing.F) {
	start := encoded(f, request{Version: protocolVersion, Call: callStart, ID: "run", Process: &Process{
		Path: "/bin/sh", Args: []string{"sh", "\xff"}, User: &User{Groups: []uint32{1}}, Sandbox: &sandbox.Spec{},
	}})
	f.Add(start)
	f.Add(start[:len(start)/2])
	f.Add(encoded(f, request{Call: callSignal, Signal: syscall.SIGHUP}))
	f.Add(encoded(f, newReply(driver.Run{PID: 7, StartedAt: time.Unix(1, 0), Exit: &driver.Exit{Code: 1}}, driver.ErrNoRun)))
	f.Add([]byte("\x81\xa7Process\x81\xa4Args\xdd\xff\xff\xff\xff"))
	f.Add([]byte("\x81\xa1x" + strings.Repeat("\x91", 1000)))
	f.Fuzz(func(t *testing.T, data []byte) {
		checkResent[request](t, data)
		checkResent[reply](t, data)
	})
}

// FuzzRecord checks that nothing in a record's file hides an exit that is noted after it.
func FuzzRecord(f *testing.F) {
	f.Add([]byte("\n" + `{"Version":1,"Boot":"b","Cores":[1]}` + "\n" + `{"Main":{"PID":7,"Birth":9}}`))
	f.Add([]byte("\n" + `{"Exit":{"Code":`))
	f.Add([]byte(`{"Exit":{"Signal":9,"Unknown":true}}` + "\x00\x00"))
	files := runFiles(filepath.Join(f.TempDir(), "run"))
	f.Fuzz(func(t *testing.T, data []byte) {
		must.NoError(t, os.WriteFile(files.record(), data, 0o600))
		exit := &driver.Exit{Code: 3, At: time.Unix(1, 0).UTC()}
		must.NoError(t, files.note(record{Exit: exit}))
		rec, err := files.read()
		must.NoError(t, err)
		must.Eq(t, exit, rec.Exit)
	})
}
