package fleet

import (
	"fmt"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/uuid"
	"github.com/drover-sched/drover/internal/version"
)

// describe returns what node number i registers as: a Linux host with the attributes that a real one has.
func describe(i, slots int) *model.Node {
	name, ip := fmt.Sprintf("node-%d", i), "127.0.0.1"
	return &model.Node{
		ID: uuid.New(), SecretID: model.Credential(uuid.New()), Name: name,
		Datacenter: "dc1", NodePool: "default", Status: model.NodeInitializing,
		Meta: map[string]string{"rack": fmt.Sprintf("r%d", i%10)},
		Attributes: map[string]string{
			"cpu.arch": "amd64", "cpu.frequency": "2600", "cpu.modelname": "simulated", "cpu.numcores": "4",
			"cpu.totalcompute": fmt.Sprint(slots * TaskCPU), "memory.totalbytes": fmt.Sprint(slots * TaskMemory << 20),
			"kernel.arch": "x86_64", "kernel.name": "linux", "kernel.version": "6.1.0",
			"os.name": "debian", "os.version": "12", "os.cgroups.version": "2", "os.signals": "SIGHUP,SIGINT,SIGTERM",
			"driver.raw_exec": "1", "nomad.service_discovery": "true", "nomad.version": "1.11.3", "drover.version": version.Drover,
			"unique.hostname": name, "unique.network.ip-address": ip, "unique.storage.volume": "/dev/sda1",
		},
		Drivers: map[string]*model.DriverInfo{"raw_exec": {Detected: true, Healthy: true, HealthDescription: "Healthy"}},
		NodeResources: &model.NodeResources{
			Cpu:            model.NodeCpuResources{CpuShares: int64(slots * TaskCPU), TotalCpuCores: 4, ReservableCpuCores: []uint16{0, 1, 2, 3}},
			Memory:         model.NodeMemoryResources{MemoryMB: int64(slots * TaskMemory)},
			Disk:           model.NodeDiskResources{DiskMB: int64(slots * TaskDisk)},
			Networks:       []*model.NetworkResource{{Mode: "host", Device: "lo", IP: ip, CIDR: ip + "/32", MBits: 1000}},
			MinDynamicPort: 20000, MaxDynamicPort: 32000,
		},
		ReservedResources: &model.NodeReservedResources{},
	}
}
