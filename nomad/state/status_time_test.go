package state

import (
	"testing"
	"time"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/model"
)

func TestOnlyTheTimeOfGoingDownIsRoundedDown(t *testing.T) {
	must.Eq(t, 8, statusTime(model.NodeReady, time.Unix(7, 1)))
	must.Eq(t, 7, statusTime(model.NodeReady, time.Unix(7, 0)))
	must.Eq(t, 7, statusTime(model.NodeDown, time.Unix(7, 1)))
}
