package diagnose

import (
	"bytes"
	"io"
	"iter"
	"testing"
	"testing/fstest"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/shoenig/test"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/op"
)

func TestASlowMonitorLosesLinesAndDelaysNobody(t *testing.T) {
	logger, mux := hclog.NewInterceptLogger(&hclog.LoggerOptions{Level: hclog.Error, Output: io.Discard}), &op.Mux{}
	(&Agent{Logger: logger}).Register(mux, func() string { return "me" })
	next, stop := iter.Pull2(op.MonitorLogs.Frames(t.Context(), mux, &op.MonitorRequest{LogLevel: "Debug", PlainText: true}))
	defer stop()
	_, err, _ := next()
	must.NoError(t, err)

	logger.Trace("too fine")
	for range 4 * maxBacklog >> 10 {
		logger.Named("part").Debug(string(bytes.Repeat([]byte("x"), 1<<10)))
	}
	var text []byte
	for !bytes.Contains(text, []byte("dropped lines")) {
		payload, err, _ := next()
		must.NoError(t, err)
		text = append(text, payload...)
	}
	must.True(t, bytes.Contains(text, []byte("[DEBUG] part: xxx")))
	must.False(t, bytes.Contains(text, []byte("too fine")))
	must.Less(t, 3*maxBacklog, len(text))
}

func TestHostDataHoldsNoSecrets(t *testing.T) {
	t.Setenv("VAULT_TOKEN", "hush")
	t.Setenv("db_password", "hush")
	t.Setenv("SOME_PROXY", "http://me:hush@proxy.test:80/a")
	data := (&Agent{Etc: fstest.MapFS{"hosts": {Data: []byte("127.0.0.1 me")}}}).hostData(t.Context())
	must.Eq(t, "127.0.0.1 me", data.Hosts)
	must.StrContains(t, data.ResolvConf, "does not exist")
	must.Eq(t, "<redacted>", data.Environment["VAULT_TOKEN"])
	must.Eq(t, "<redacted>", data.Environment["db_password"])
	must.Eq(t, "http://<redacted>@proxy.test:80/a", data.Environment["SOME_PROXY"])
	must.SliceNotEmpty(t, data.Network)
}

func TestOnlyNomadsUnitsCanBeExported(t *testing.T) {
	for _, unit := range []string{"sshd", "nomad*", "-nomad", "nomad sshd", "/nomad", "nomad\n"} {
		_, err := journalArgs(unit, time.Unix(5, 0), false)
		test.Error(t, err, test.Sprint(unit))
	}
	args, err := journalArgs("nomad@a.service", time.Unix(5, 0), true)
	must.NoError(t, err)
	must.Eq(t, []string{"--no-pager", "--no-tail", "--unit=nomad@a.service", "--since=@5", "--follow"}, args)
}
