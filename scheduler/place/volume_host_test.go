package place

import (
	"slices"
	"testing"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/model/modeltest"
)

func TestANewVolumeTakesTheBestNodeThatQualifies(t *testing.T) {
	volume := &model.HostVolume{
		Name: "data", PluginID: model.MkdirPlugin, NodePool: model.NodePoolDefault,
		Constraints: []*model.Constraint{{LTarget: "${node.class}", Operand: model.OpNotEqual, RTarget: "small"}},
	}
	var nodes []*model.Node
	names := map[string]map[string]bool{}
	add := func(edit func(*model.Node)) *model.Node {
		node := modeltest.Node()
		node.Attributes[model.VolumePluginAttribute(model.MkdirPlugin)] = "1"
		edit(node)
		nodes = append(nodes, node)
		return node
	}
	choose := func() (*model.Node, error) {
		return VolumeHost(volume, slices.Values(nodes), func(id string) map[string]bool { return names[id] })
	}
	add(func(n *model.Node) { n.NodePool = "other" })
	add(func(n *model.Node) { n.NodeClass = "small" })
	add(func(n *model.Node) { n.Status = model.NodeDown })
	add(func(n *model.Node) { clear(n.Attributes) })
	add(func(n *model.Node) { n.HostVolumes = map[string]*model.HostVolumeInfo{"data": {}} })
	add(func(n *model.Node) { names[n.ID] = map[string]bool{"data": true} })
	_, err := choose()
	must.ErrorContains(t, err, "2 nodes had existing volume, 3 nodes were infeasible")

	for _, better := range []func(*model.Node){
		func(n *model.Node) { n.HostVolumes = map[string]*model.HostVolumeInfo{"data": {ID: "just deleted"}} },
		func(n *model.Node) { names[n.ID] = map[string]bool{"other": true} },
		func(*model.Node) {},
	} {
		want := add(better)
		got, err := choose()
		must.NoError(t, err)
		must.Eq(t, want.ID, got.ID)
	}
}
