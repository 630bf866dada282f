package op

// What tasks and hosts use.
var (
	AllocStats = onNode[*AllocStatsRequest, AllocStatsReply]("ClientAllocations.Stats", "Allocations.Stats", inNamespace(CapReadJob))
	NodeStats  = onNode[*OnNode, NodeStatsReply]("ClientStats.Stats", "ClientStats.Stats", nodeRead)
)

// AllocStatsRequest asks about one task, or all if Task is empty.
type AllocStatsRequest struct {
	OnAlloc
	Task string
}

type AllocStatsReply struct {
	QueryMeta
	Stats *AllocUsage
}

// AllocUsage is what an allocation's running tasks use, each and together.
type AllocUsage struct {
	ResourceUsage Usage
	Tasks         map[string]*TaskUsage
	Timestamp     int64
}

// TaskUsage is what a task's processes use, each and together.
type TaskUsage struct {
	ResourceUsage Usage
	Pids          map[string]Usage
	Timestamp     int64
}

// Usage is a rate of CPU use and an amount of memory.
type Usage struct {
	CpuStats    CPUUsage
	MemoryStats MemoryUsage
	// DeviceStats is passed on from Nomad's clients.
	DeviceStats []map[string]any
}

// CPUUsage is in percent of one core, and TotalTicks in MHz. Measured names the fields that have a meaning.
type CPUUsage struct {
	Percent, SystemMode, UserMode   float64
	TotalTicks                      float64
	ThrottledPeriods, ThrottledTime uint64
	Measured                        []string
}

// MemoryUsage is in bytes. Measured names the fields that have a meaning.
type MemoryUsage struct {
	RSS, Cache, Swap, MappedFile uint64
	Usage, MaxUsage              uint64
	KernelUsage, KernelMaxUsage  uint64
	Measured                     []string
}

type NodeStatsReply struct {
	QueryMeta
	HostStats *HostStats
}

// HostStats is what a whole machine uses.
type HostStats struct {
	CPU              []HostCPU
	CPUTicksConsumed float64 // MHz
	Memory           HostMemory
	DiskStats        []HostDisk
	AllocDirStats    HostDisk
	// DeviceStats is passed on from Nomad's clients.
	DeviceStats []map[string]any
	Uptime      uint64 // seconds
	Timestamp   int64
}

// HostCPU is in percent of the core's time, and TotalTicks in MHz.
type HostCPU struct {
	CPU                              string
	User, System, Idle, TotalPercent float64
	TotalTicks                       float64
}

// HostMemory is in bytes.
type HostMemory struct{ Total, Available, Used, Free uint64 }

// HostDisk is a file system. Sizes are in bytes.
type HostDisk struct {
	Device, Mountpoint             string
	Size, Used, Available          uint64
	UsedPercent, InodesUsedPercent float64
}
