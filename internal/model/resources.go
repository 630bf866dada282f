package model

// Resources is what a task asks for.
type Resources struct {
	CPU         int // MHz
	Cores       int
	MemoryMB    int
	MemoryMaxMB int
	DiskMB      int
	IOPS        int                // retired
	Networks    []*NetworkResource // the older place for ports
	Devices     []*RequestedDevice
	NUMA        *NUMA
	SecretsMB   int
}

// NUMA asks for cores and devices near each other.
type NUMA struct {
	Affinity string
	Devices  []string
}

// RequestedDevice asks for devices such as GPUs.
type RequestedDevice struct {
	Name        string
	Count       uint64
	Constraints []*Constraint
	Affinities  []*Affinity
}

// AllocatedResources is what the scheduler gave an allocation.
type AllocatedResources struct {
	Tasks          map[string]*AllocatedTaskResources
	TaskLifecycles map[string]*TaskLifecycle
	Shared         AllocatedSharedResources
}

// AllocatedTaskResources is one task's part.
type AllocatedTaskResources struct {
	sparse
	Cpu      AllocatedCpuResources
	Memory   AllocatedMemoryResources
	Networks []*NetworkResource
	Devices  []*AllocatedDeviceResource
}

// AllocatedCpuResources is a task's CPU time in MHz, and the cores that are its alone.
type AllocatedCpuResources struct {
	CpuShares     int64
	ReservedCores []uint16
}

// AllocatedMemoryResources is the memory counted against the node, and the limit if that is higher.
type AllocatedMemoryResources struct {
	MemoryMB    int64
	MemoryMaxMB int64
}

// AllocatedDeviceResource names the devices that a task got.
type AllocatedDeviceResource struct {
	Vendor    string
	Type      string
	Name      string
	DeviceIDs []string
}

// AllocatedSharedResources is the part that all of an allocation's tasks share.
type AllocatedSharedResources struct {
	Networks []*NetworkResource
	DiskMB   int64
	Ports    []AllocatedPortMapping
}

// WithOlderResources returns the allocation with Resources, SharedResources and
// TaskResources derived from AllocatedResources. API users still read them, but
// they are not worth storing.
func (a *Allocation) WithOlderResources() *Allocation {
	if a.AllocatedResources == nil {
		return a
	}
	shared := a.AllocatedResources.Shared
	full := *a
	full.SharedResources = &Resources{DiskMB: int(shared.DiskMB), Networks: shared.Networks}
	full.TaskResources = make(map[string]*Resources, len(a.AllocatedResources.Tasks))
	total := &Resources{DiskMB: int(shared.DiskMB)}
	for name, task := range a.AllocatedResources.Tasks {
		own := &Resources{
			CPU:         int(task.Cpu.CpuShares),
			MemoryMB:    int(task.Memory.MemoryMB),
			MemoryMaxMB: int(task.Memory.MemoryMaxMB),
			Networks:    task.Networks,
		}
		full.TaskResources[name] = own
		total.CPU += own.CPU
		total.MemoryMB += own.MemoryMB
		total.MemoryMaxMB += max(own.MemoryMB, own.MemoryMaxMB)
		total.Networks = append(total.Networks, own.Networks...)
	}
	total.Networks = append(total.Networks, shared.Networks...)
	full.Resources = total
	return &full
}
