package nomad

import (
	"errors"
	"maps"
	"net/http"
	"testing"
	"time"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/model/modeltest"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/nomad/state"
)

func writeAs(token model.Credential) op.WriteRequest {
	return op.WriteRequest{Envelope: op.Envelope{Region: "global", AuthToken: token}}
}

func TestEveryServerSaysThatTheLeaderIsBusyAndStillServesNodes(t *testing.T) {
	for _, s := range startConfigured(t, 3, func(c *Config) { c.Admission.Writes = 0 }) {
		_, err := op.RegisterJob.Call(t.Context(), s, &op.JobRegisterRequest{WriteRequest: writeAs(""), Job: modeltest.BatchJob()})
		status, message := op.Status(err)
		must.Eq(t, http.StatusTooManyRequests, status)
		must.StrContains(t, message, "writes are under way")

		node := modeltest.Node()
		_, err = op.RegisterNode.Call(t.Context(), s, &op.NodeRegisterRequest{WriteRequest: writeAs(""), Node: node})
		must.NoError(t, err)
		_, err = op.Heartbeat.Call(t.Context(), s, &op.HeartbeatRequest{WriteRequest: writeAs(node.SecretID), NodeID: node.ID})
		must.NoError(t, err)
		_, err = op.ReportAllocs.Call(t.Context(), s, &op.AllocReportRequest{WriteRequest: writeAs(node.SecretID)})
		must.NoError(t, err)
	}
}

func TestABacklogRefusesNewJobsAndLetsThemBeStopped(t *testing.T) {
	s := startConfigured(t, 1, func(c *Config) { c.Admission.Jobs, c.Schedulers = 1, 0 })[0]
	job := modeltest.BatchJob()
	_, _, err := state.Commit(t.Context(), s.consensus, state.RegisterJob{Job: job})
	must.NoError(t, err)
	waitUntil(t, func() error {
		if s.backlog() == 0 {
			return errors.New("the planner has not seen the job")
		}
		return nil
	})
	_, err = op.DispatchJob.Call(t.Context(), s, &op.JobDispatchRequest{WriteRequest: writeAs(""), JobID: job.ID})
	must.ErrorContains(t, err, "wait for the scheduler")
	_, err = op.DeregisterJob.Call(t.Context(), s, &op.JobDeregisterRequest{WriteRequest: writeAs(""), JobID: job.ID})
	must.NoError(t, err)
}

func TestAWatchListsOnlyChangesIfAsked(t *testing.T) {
	s, node := startServers(t, 1, RPCConfig{})[0], modeltest.Node()
	_, _, err := state.Commit(t.Context(), s.consensus, state.RegisterNode{Node: node})
	must.NoError(t, err)
	watch := func(after uint64, onlyChanges bool, wait time.Duration) *op.ClientAllocsReply {
		options := op.QueryOptions{Envelope: writeAs(node.SecretID).Envelope, MinQueryIndex: after, MaxQueryTime: wait}
		req := &op.NodeRequest{QueryOptions: options, NodeID: node.ID, SecretID: node.SecretID, OnlyChanges: onlyChanges}
		reply, err := op.WatchAllocs.Call(t.Context(), s, req)
		must.NoError(t, err)
		return reply
	}
	run := func(id string) {
		job := modeltest.BatchJob()
		job.ID, job.TaskGroups[0].Count = id, 1
		_, _, err := state.Commit(t.Context(), s.consensus, state.RegisterJob{Job: job})
		must.NoError(t, err)
	}
	run("first")
	first := watch(1, false, time.Minute)
	run("second")
	changes, whole := watch(first.Index, true, time.Minute), watch(first.Index, false, time.Minute)
	must.True(t, changes.Partial)
	must.False(t, whole.Partial)
	must.MapLen(t, 1, changes.Allocs)
	must.Eq(t, 2, changes.Total)
	maps.Copy(changes.Allocs, first.Allocs)
	must.Eq(t, whole.Allocs, changes.Allocs)

	for _, unknown := range []uint64{0, whole.Index + 1} {
		reply := watch(unknown, true, time.Millisecond)
		must.False(t, reply.Partial)
		must.MapLen(t, 2, reply.Allocs)
	}
}
