package drainer

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/model/modeltest"
	"github.com/drover-sched/drover/nomad/state"
	"github.com/drover-sched/drover/nomad/state/statetest"
)

func TestANewLeaderKeepsTheDeadlineAndWritesNothingBeforeIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := statetest.New(t)
		w.Now = time.Now()
		node := w.AddNode()
		w.Run(modeltest.BatchJob())
		statetest.Do(w, state.SetDrain{NodeID: node.ID, Spec: &model.DrainSpec{Deadline: time.Hour}})
		index := w.Read().Index()

		time.Sleep(30 * time.Minute)
		go Run(t.Context(), w.Store, w.Log, hclog.NewNullLogger())
		time.Sleep(30*time.Minute - time.Second)
		synctest.Wait()
		must.Eq(t, index, w.Read().Index())

		time.Sleep(time.Second)
		synctest.Wait()
		must.SliceEmpty(t, slices.Collect(w.Read().DrainingNodes()))
		node, _ = w.Read().Node(node.ID)
		must.Eq(t, model.DrainComplete, node.LastDrain.Status)
		must.Eq(t, "true", node.Events[len(node.Events)-1].Details["deadline_reached"])
	})
}
