package state

import (
	"flag"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/shoenig/test/must"
	"go.etcd.io/bbolt"

	"github.com/drover-sched/drover/client/lifecycle"
	"github.com/drover-sched/drover/client/session"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/msgpack"
)

var update = flag.Bool("update", false, "rewrite the golden file")

func TestEncodingIsPinned(t *testing.T) {
	const golden = "testdata/format-" + format + ".golden"
	at := time.Unix(1e9, 0).UTC()
	record := Record{Alloc: &model.Allocation{ID: "a"}, State: lifecycle.State{
		Tasks: []lifecycle.Task{{Name: "t", Phase: lifecycle.Killing, Due: at, Runs: 2}}, StopAt: at,
	}}
	data, err := msgpack.Marshal(record, session.Memory{Identity: "jwt", HighestIndex: 7})
	must.NoError(t, err)
	got := strconv.QuoteToASCII(string(data)) + "\n"
	if *update {
		must.NoError(t, os.WriteFile(golden, []byte(got), 0o644))
	}
	want, err := os.ReadFile(golden)
	must.NoError(t, err)
	must.Eq(t, string(want), got)
}

func TestAJobIsStoredOnceAndForAsLongAsItIsUsed(t *testing.T) {
	store, err := Open(t.TempDir(), false)
	must.NoError(t, err)
	defer store.Close()
	jobs := func() (n int) {
		must.NoError(t, store.db.View(func(tx *bbolt.Tx) error { n = tx.Bucket(jobsBucket).Stats().KeyN; return nil }))
		return n
	}
	for _, id := range []string{"a", "b"} {
		must.NoError(t, store.Put(Record{Alloc: &model.Allocation{ID: id, Job: &model.Job{ID: "j"}}}))
	}
	must.Eq(t, 1, jobs())
	must.NoError(t, store.Put(Record{Alloc: &model.Allocation{ID: "a", Job: &model.Job{ID: "j", Version: 1}}}))
	must.Eq(t, 2, jobs())
	must.NoError(t, store.Delete("b"))
	must.Eq(t, 1, jobs())
	records, err := store.Records()
	must.NoError(t, err)
	must.Eq(t, 1, records[0].Alloc.Job.Version)
}

func TestANewerFormatIsRefused(t *testing.T) {
	dir := t.TempDir()
	store, err := Open(dir, false)
	must.NoError(t, err)
	must.NoError(t, store.commit(func(tx *bbolt.Tx) error { return tx.Bucket(metaBucket).Put(formatKey, []byte("99")) }))
	must.NoError(t, store.Close())
	_, err = Open(dir, false)
	must.ErrorContains(t, err, "format 99")
}
