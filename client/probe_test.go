package client

import (
	"testing"
	"time"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/model"
)

func TestAFindingReplacesOnlyItsProbesLastOne(t *testing.T) {
	last := Finding{Attributes: map[string]string{"vault.version": "1", "vault.cluster_id": "a"}}
	before := map[string]string{"vault.version": "1", "vault.cluster_id": "a", "kernel.name": "linux"}
	node := &model.Node{Attributes: before}
	Finding{Attributes: map[string]string{"vault.version": "2"}}.replace(last, node, time.Time{})
	must.Eq(t, map[string]string{"vault.version": "2", "kernel.name": "linux"}, node.Attributes)
	must.MapLen(t, 3, before)
}
