package nomad

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/model/modeltest"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/nomad/events"
	"github.com/drover-sched/drover/nomad/state"
)

func eventsOf(topic op.Topic, key string) *op.EventStreamRequest {
	req := &op.EventStreamRequest{Topics: map[op.Topic][]string{topic: {key}}}
	req.Region = "global"
	return req
}

func TestAStalledEventReaderHoldsUpNoWriteAndIsCutOff(t *testing.T) {
	s := keyedServer(t)
	stream, err := op.StreamEvents.Open(t.Context(), s, eventsOf(op.TopicNodePool, op.AllKeys))
	must.NoError(t, err)
	defer stream.Close()
	waitUntil(t, func() error {
		if s.events.Subscribers() == 0 {
			return io.ErrNoProgress
		}
		return nil
	})
	for range events.DefaultBufferSize + 1 {
		_, _, err := state.Commit(t.Context(), s.consensus, state.UpsertNodePools{Pools: []*model.NodePool{{Name: "pool"}}})
		must.NoError(t, err)
	}
	for _, err = range op.ReadFrames(stream) {
	}
	must.ErrorContains(t, err, events.ErrTooSlow.Error())
}

// BenchmarkWritesWithSubscribers registers 1,000 jobs in turn on two servers. On one of them
// each job has a subscriber. Writes alternate between the two, so that both meet the same load of the machine.
func BenchmarkWritesWithSubscribers(b *testing.B) {
	b.Run("disk", func(b *testing.B) { writeWithSubscribers(b, b.TempDir) })
	b.Run("memory", func(b *testing.B) { writeWithSubscribers(b, func() string { return "" }) }) // no fsync hides the cost
}

func writeWithSubscribers(b *testing.B, dataDir func() string) {
	const jobs = 1000
	start := func() *Server {
		config := DefaultConfig()
		config.RPC.Bind, config.DataDir, config.Schedulers = "127.0.0.1:0", dataDir(), 0
		s, err := New(config)
		must.NoError(b, err)
		b.Cleanup(func() { must.NoError(b, s.Shutdown()) })
		_, err = s.keys.Await(b.Context(), s.store, s.store.Read())
		must.NoError(b, err)
		return s
	}
	alone, followed := start(), start()

	ctx, cancel := context.WithCancel(b.Context())
	var readers sync.WaitGroup
	defer readers.Wait()
	defer cancel()
	lines := make(chan error, jobs)
	for i := range jobs {
		readers.Go(func() {
			for line, err := range op.StreamEvents.Frames(ctx, followed, eventsOf(op.AllTopics, fmt.Sprint("job", i))) {
				if string(line) != events.Heartbeat {
					lines <- err
				}
			}
		})
	}
	waitUntil(b, func() error {
		if followed.events.Subscribers() < jobs {
			return io.ErrNoProgress
		}
		return nil
	})

	write := func(s *Server, n int) time.Duration {
		req := &op.JobRegisterRequest{Job: modeltest.ServiceJob()}
		req.Region, req.Job.ID, req.Job.Meta = "global", fmt.Sprint("job", n%jobs), map[string]string{"n": fmt.Sprint(n)}
		began := time.Now()
		_, err := op.RegisterJob.Call(ctx, s, req)
		must.NoError(b, err)
		return time.Since(began)
	}
	var without, with []time.Duration
	for n := 0; b.Loop(); n++ {
		without = append(without, write(alone, n))
		with = append(with, write(followed, n))
		must.NoError(b, <-lines)
	}
	median := func(times []time.Duration) float64 {
		slices.Sort(times)
		return float64(times[len(times)/2])
	}
	b.ReportMetric(median(without)/1000, "µs/write")
	b.ReportMetric(100*(median(with)/median(without)-1), "%slower")
}
