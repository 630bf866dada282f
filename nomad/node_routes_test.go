package nomad

import (
	"testing"
	"time"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/op"
)

func TestALateAnswerDoesNotBringBackAReplacedConnection(t *testing.T) {
	var routes nodeRoutes
	replaced, current, now := &op.Mux{}, &op.Mux{}, time.Now()
	must.True(t, routes.set("node", route{Caller: replaced, usedAt: now}))
	must.True(t, routes.set("node", route{Caller: current, usedAt: now.Add(2 * time.Second)}))
	must.False(t, routes.set("node", route{Caller: replaced, usedAt: now.Add(time.Second)}))
	way, _ := routes.get("node")
	must.True(t, way == op.Caller(current))
}

func TestAConnectionDoesNotReplaceTheWayWithinTheProcess(t *testing.T) {
	var s Server
	local := &op.Mux{}
	s.AttachNode("node", local)
	s.nodes.set("node", route{Caller: &op.Mux{}, usedAt: time.Now().Add(time.Second)})
	way, _ := s.nodes.get("node")
	must.True(t, way == op.Caller(local))
}
