package fit

import (
	"testing"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/model/modeltest"
)

func TestTasksThatNeverOverlapShareRoom(t *testing.T) {
	task := func(mb int64) *model.AllocatedTaskResources {
		return &model.AllocatedTaskResources{Memory: model.AllocatedMemoryResources{MemoryMB: mb, MemoryMaxMB: 9999}}
	}
	r := &model.AllocatedResources{
		Tasks: map[string]*model.AllocatedTaskResources{"init": task(50), "proxy": task(10), "main": task(100), "cleanup": task(70)},
		TaskLifecycles: map[string]*model.TaskLifecycle{
			"init": {Hook: model.HookPrestart}, "proxy": {Hook: model.HookPrestart, Sidecar: true}, "cleanup": {Hook: model.HookPoststop},
		},
	}
	must.Eq(t, 110, DemandOf(r).MemoryMB)
	r.Tasks["init"] = task(500)
	must.Eq(t, 510, DemandOf(r).MemoryMB)
}

func TestPortHeldTwiceIsFreeAfterBoth(t *testing.T) {
	node := modeltest.Node()
	a := modeltest.Alloc(modeltest.ServiceJob(), node, 0)
	a.AllocatedResources.Shared.Ports = []model.AllocatedPortMapping{{Label: "http", Value: 80, HostIP: "127.0.0.1"}}

	twice := Usage{}.With(a).With(a)
	must.ErrorIs(t, Check(node, twice.Without(a), a), Collision("http", 80))
	must.NoError(t, Check(node, twice.Without(a).Without(a), a))

	a.AllocatedResources.Shared.Ports[0].IgnoreCollision = true
	must.NoError(t, Check(node, twice, a))
}

func TestReservedRoomIsNotOffered(t *testing.T) {
	for want, reserved := range map[Exhausted]model.NodeReservedResources{
		CPU:                   {Cpu: model.NodeReservedCpuResources{CpuShares: 3950}},
		Cores:                 {Cpu: model.NodeReservedCpuResources{ReservedCpuCores: []uint16{1}}},
		Memory:                {Memory: model.NodeMemoryResources{MemoryMB: modeltest.NodeMemoryMB - 299}},
		Disk:                  {Disk: model.NodeDiskResources{DiskMB: modeltest.NodeDiskMB}},
		Collision("http", 80): {Networks: model.NodeReservedNetworkResources{ReservedHostPorts: "22,70-90"}},
	} {
		node := modeltest.Node()
		a := modeltest.Alloc(modeltest.ServiceJob(), node, 0)
		a.AllocatedResources.Shared.Ports = []model.AllocatedPortMapping{{Label: "http", Value: 80}}
		a.AllocatedResources.Tasks[modeltest.TaskName].Cpu.ReservedCores = []uint16{1}
		must.NoError(t, Check(node, Usage{}, a))
		node.ReservedResources = &reserved
		must.ErrorIs(t, Check(node, Usage{}, a), want)
	}
}
