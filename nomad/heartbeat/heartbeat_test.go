package heartbeat

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/nomad/state/statetest"
)

func TestNodesGoDownAtTheirDeadlines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, config := statetest.New(t), DefaultConfig()
		silent, heard := w.AddNode(), w.AddNode()
		tracker := NewTracker(config, w.Store, w, hclog.NewNullLogger())
		go tracker.Run(t.Context())
		began := time.Now()
		downAfter := func(id string) time.Duration {
			for {
				now := w.Watch()
				if node, _ := now.Node(id); node.Status == model.NodeDown {
					return time.Since(began)
				}
				must.NoError(t, now.Wait(t.Context()))
			}
		}

		ttl, nodes := tracker.Heard(heard.ID)
		must.Eq(t, 2, nodes)
		must.Between(t, config.MinTTL, ttl, 2*config.MinTTL)
		must.Eq(t, ttl+config.Grace, downAfter(heard.ID))
		must.Eq(t, config.FailoverTTL, downAfter(silent.ID))
	})
}
