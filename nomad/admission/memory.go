package admission

import "runtime/metrics"

// Memory is what a process holds, and what it may hold, in bytes.
type Memory struct{ Live, Limit uint64 }

// short leaves a third for the collector to work in, and for the work that was taken already.
func (m Memory) short() bool { return m.Live > m.Limit/3*2 }

// ProcessMemory returns the heap that the last collection found in use, all stacks as they are now, and the Go runtime's limit.
func ProcessMemory() Memory {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}, {Name: "/gc/gomemlimit:bytes"}}
	metrics.Read(samples)
	return Memory{Live: samples[0].Value.Uint64() + samples[1].Value.Uint64(), Limit: samples[2].Value.Uint64()}
}
