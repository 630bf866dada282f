package lifecycle

import (
	"testing"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/model"
)

func TestOnlyANewNetworkRestartsTasks(t *testing.T) {
	w := newWorld(t, model.JobTypeService, 0, "early", "late")
	connect := func(id, address string) {
		w.step(Connected{Network{ID: id, Status: model.AllocNetworkStatus{Address: address}}})
		must.Eq(t, address, w.m.Status().NetworkStatus.Address)
	}
	w.act("resume")
	connect("first", "10.0.0.2")
	w.deliver()
	connect("first", "10.0.0.2")
	must.Eq(t, []string{"start early", "start late"}, w.log)

	connect("second", "10.0.0.3")
	w.deliver()
	w.exit("early", 143)
	w.deliver()
	must.Eq(t, []string{"interrupt early", "start early"}, w.log[2:]) // though the policy allows no restarts
}
