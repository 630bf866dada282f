package state

import (
	"bytes"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/deep"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/nomadstate"
)

var sampleWeb = model.NamespacedID{Namespace: "default", ID: "web"}

// nomadSample returns what Nomad 1.11.3 saved of a throwaway cluster that had some of everything.
func nomadSample(t testing.TB) *nomadstate.State {
	file, err := os.Open("../../internal/nomadstate/testdata/nomad-1.11.3.snap")
	must.NoError(t, err)
	defer file.Close()
	records, _, err := nomadstate.ReadArchive(file)
	must.NoError(t, err)
	return records
}

func importOf(t testing.TB, records *nomadstate.State) Import {
	current := New()
	_, _, err := Commit(t.Context(), Unreplicated{current}, InitCluster{Autopilot: model.AutopilotConfig{MinQuorum: 3}})
	must.NoError(t, err)
	return Import{From: records, Current: current.Read(), Index: 1000, Now: time.Unix(2e9, 0), IDSeed: "seed"}
}

// imported returns the state as the servers load it.
func imported(t testing.TB, records *nomadstate.State) *Reader {
	built, err := importOf(t, records).Build()
	must.NoError(t, err)
	return reloaded(t, built)
}

func reloaded(t testing.TB, r *Reader) *Reader {
	var saved bytes.Buffer
	must.NoError(t, r.Save(&saved))
	loaded, err := LoadSnapshot(&saved)
	must.NoError(t, err)
	return loaded
}

func rowsOf(r *Reader, table anyTable) []any {
	return table.(interface{ comparableRows(*Reader) []any }).comparableRows(r)
}

func (t *table[T]) comparableRows(r *Reader) (rows []any) {
	for stored := range t.scan(r, keyOf()) {
		var row any = stored
		if alloc, ok := row.(*model.Allocation); ok { // whose copy of the job may have any standing
			bare := *alloc
			bare.Job = withStanding(*alloc.Job, &model.Job{})
			row = &bare
		}
		rows = append(rows, row)
	}
	return rows
}

func TestEveryTableCrossesFromNomadAndBack(t *testing.T) {
	first := imported(t, nomadSample(t))
	var written bytes.Buffer
	must.NoError(t, first.Export().Write(&written))
	records, err := nomadstate.Read(&written)
	must.NoError(t, err)
	second := imported(t, records)

	for _, table := range tables {
		about := must.Sprint("table ", table.name())
		must.True(t, slices.ContainsFunc(crossings(), func(c crossing) bool { return c.table == table }), about,
			must.Sprint("needs a row in crossings, which says how it comes from a snapshot of Nomad's and goes into one"))
		rows := rowsOf(first, table)
		must.EqOp(t, table == anyTable(oneTimeTokenTable), len(rows) == 0, about, must.Sprint("must have rows from the sample"))
		must.True(t, deep.Equal(rows, rowsOf(second, table)), about, must.Sprint("changed on the way"))
	}
}

func TestImportedRowsKeepTheirIndexes(t *testing.T) {
	r, was := imported(t, nomadSample(t)), nomadSample(t)
	must.EqOp(t, 1000, r.Index())
	must.EqOp(t, 1000, r.NodeAllocsIndex(was.Nodes[0].ID))
	must.EqOp(t, 3, r.AutopilotConfig().MinQuorum)
	must.ErrorContains(t, r.CheckBootstrap(0), "already done")
	for _, eval := range was.Evals {
		now, _ := r.Eval(eval.ID)
		must.Eq(t, []any{eval.Status, eval.ModifyIndex}, []any{now.Status, now.ModifyIndex})
	}
	for _, alloc := range was.Allocs {
		now, _ := r.Alloc(alloc.ID)
		must.Eq(t, []uint64{alloc.ModifyIndex, alloc.AllocModifyIndex}, []uint64{now.ModifyIndex, now.AllocModifyIndex})
	}
	for _, job := range was.Jobs {
		now, _ := r.Job(job.Key())
		must.Eq(t, []any{job.Status, job.ModifyIndex}, []any{now.Status, now.ModifyIndex})
	}
	schedule, _ := first(r.Schedules())
	must.True(t, schedule.Since.Equal(was.PeriodicLaunches[0].Launch))
	policy, _ := r.ScalingPolicy(was.ScalingPolicies[0].ID)
	must.Eq(t, was.ScalingPolicies[0], policy)
}

func TestImportRecountsSummariesAndKeepsTheTallies(t *testing.T) {
	records := nomadSample(t)
	for _, s := range records.JobSummaries {
		switch s.JobID {
		case "web":
			s.Summary["g"] = model.TaskGroupSummary{Queued: 4, Starting: -2, Running: 9, Unknown: 1, Complete: 0, Failed: 7, Lost: -1}
		case "per":
			s.Children = &model.JobChildrenSummary{Pending: -3, Running: 2, Dead: 40}
		}
	}
	store := New()
	var saved bytes.Buffer
	must.NoError(t, imported(t, records).Save(&saved))
	must.NoError(t, store.Restore(&saved))
	summary := func(id string) *model.JobSummary {
		s, _ := store.Read().JobSummary(model.NamespacedID{Namespace: "default", ID: id})
		return s
	}
	must.Eq(t, model.TaskGroupSummary{Running: 1, Complete: 1, Failed: 7}, summary("web").Summary["g"])
	must.Eq(t, model.TaskGroupSummary{Queued: 1}, summary("big").Summary["g"])
	must.Eq(t, model.JobChildrenSummary{Dead: 40}, *summary("per").Children)

	_, _, err := Commit(t.Context(), Unreplicated{store}, ResetTallies{})
	must.NoError(t, err)
	must.Eq(t, model.TaskGroupSummary{Running: 1, Complete: 1}, summary("web").Summary["g"])
	must.Eq(t, model.JobChildrenSummary{Dead: 1}, *summary("per").Children)
}

func TestImportMendsWhatNomadLeftUnfinished(t *testing.T) {
	records := nomadSample(t)
	latest := slices.MaxFunc(records.Deployments, func(a, b *model.Deployment) int {
		return int(a.JobVersion) - int(b.JobVersion)
	})
	latest.Status = model.DeploymentRunning
	records.Evals = []*model.Evaluation{{ID: "gc", Type: "_core", Status: model.EvalPending}}
	records.Services = append(records.Services, &model.ServiceRegistration{ID: "stray", AllocID: "gone", NodeID: records.Nodes[0].ID})
	records.RootKeys = append(records.RootKeys, &model.RootKey{RootKeyMeta: model.RootKeyMeta{KeyID: "unusable", State: model.KeyInactive}})
	for _, alloc := range records.Allocs {
		alloc.SigningKeyID = "removed"
	}
	for _, version := range records.JobVersions {
		version.Stable, version.TaskGroups[0].Tasks[0].Kind = true, "connect-proxy:web"
	}
	r := imported(t, records)

	deployment, _ := r.Deployment(latest.ID)
	must.EqOp(t, model.DeploymentSuccessful, deployment.Status)
	waiting, _ := r.Job(model.NamespacedID{Namespace: "default", ID: "big"})
	must.EqOp(t, model.JobPending, waiting.Status)
	_, kept := r.Eval("gc")
	must.False(t, kept)
	must.Len(t, 1, serviceTable.all(r))
	must.Len(t, 2, rootKeyTable.all(r))
	alloc, _ := first(r.LiveJobAllocs(sampleWeb))
	must.EqOp(t, r.ActiveKeyID(), alloc.SigningKeyID)
	older, _ := r.JobVersion(sampleWeb, 0)
	must.False(t, older.Stable)
}

// FuzzImport adds records to the sample's, and holds the promise that keeps Raft from panicking: what is imported is restored.
func FuzzImport(f *testing.F) {
	sample := nomadSample(f)
	var whole bytes.Buffer
	must.NoError(f, sample.Write(&whole))
	for _, part := range []nomadstate.State{
		{}, {Jobs: sample.Jobs[:1]}, {Allocs: sample.Allocs[:1]}, {Nodes: sample.Nodes}, {Deployments: sample.Deployments[:1]},
		{Evals: sample.Evals[:1]}, {JobSummaries: sample.JobSummaries[:1]}, {ScalingEvents: sample.ScalingEvents}, {HostVolumes: sample.HostVolumes},
	} {
		var seed bytes.Buffer
		must.NoError(f, part.Write(&seed))
		f.Add(seed.Bytes()[1:])
	}
	f.Fuzz(func(t *testing.T, more []byte) {
		records, err := nomadstate.Read(bytes.NewReader(slices.Concat(whole.Bytes(), more)))
		if err != nil || len(records.Obstacles()) > 0 {
			return
		}
		must.NotNil(t, imported(t, records).Export())
	})
}
