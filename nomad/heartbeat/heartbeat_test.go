package heartbeat

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/nomad/state"
	"github.com/drover-sched/drover/nomad/state/statetest"
)

func downAt(t *testing.T, store *state.Store, nodeID string) time.Time {
	for {
		now := store.Watch()
		if node, _ := now.Node(nodeID); node.Status == model.NodeDown {
			return time.Now()
		}
		must.NoError(t, now.Wait(t.Context()))
	}
}

func TestNodesGoDownAtTheirDeadlines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, config := statetest.New(t), DefaultConfig()
		silent, heard := w.AddNode(), w.AddNode()
		tracker := NewTracker(config, w.Store, w, hclog.NewNullLogger())
		go tracker.Run(t.Context())
		began := time.Now()

		ttl, nodes := tracker.Heard(heard.ID)
		must.Eq(t, 2, nodes)
		must.Between(t, config.MinTTL, ttl, 2*config.MinTTL)
		must.Eq(t, ttl+config.Grace, downAt(t, w.Store, heard.ID).Sub(began))
		must.Eq(t, config.FailoverTTL, downAt(t, w.Store, silent.ID).Sub(began))
	})
}

func TestANewLeaderHonoursTheTTLsOfALargeFleet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, config := statetest.New(t), DefaultConfig()
		config.MaxPerSecond = 0.001 // two nodes then stand for 100,000
		node, _ := w.AddNode(), w.AddNode()
		ttl, _ := NewTracker(config, w.Store, w, hclog.NewNullLogger()).Heard(node.ID)
		must.Greater(t, config.FailoverTTL, ttl)

		go NewTracker(config, w.Store, w, hclog.NewNullLogger()).Run(t.Context())
		began := time.Now()
		must.GreaterEq(t, ttl, downAt(t, w.Store, node.ID).Sub(began))
	})
}
