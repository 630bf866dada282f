// Package fit decides whether an allocation fits on a node. The scheduler, the
// plan applier and preemption all ask here, so they cannot disagree.
package fit

import (
	"cmp"
	"slices"

	"github.com/drover-sched/drover/internal/model"
)

// Size is an amount of the resources that add up.
type Size struct {
	CPU      int64 // MHz
	MemoryMB int64
	DiskMB   int64
}

// Plus returns the sum of two sizes.
func (s Size) Plus(o Size) Size {
	return Size{s.CPU + o.CPU, s.MemoryMB + o.MemoryMB, s.DiskMB + o.DiskMB}
}

// Minus returns what is left of s without o.
func (s Size) Minus(o Size) Size {
	return Size{s.CPU - o.CPU, s.MemoryMB - o.MemoryMB, s.DiskMB - o.DiskMB}
}

// Port is a port on one of a node's addresses.
type Port struct {
	IP     string
	Number int
}

func comparePorts(a, b Port) int {
	if a.Number != b.Number {
		return cmp.Compare(a.Number, b.Number)
	}
	return cmp.Compare(a.IP, b.IP)
}

// Usage is what the allocations on one node take. It is an immutable value, and
// its zero is an empty node.
//
// A port or core may be in it twice, as while an allocation stops and its
// replacement waits. It is free again once both have been taken out.
type Usage struct {
	size   Size
	allocs int
	cores  []uint16 // sorted
	ports  []Port   // sorted
}

// Holds reports whether an allocation takes room on its node. It does until its
// tasks have ended, however long ago it was told to stop.
func Holds(a *model.Allocation) bool { return !a.ClientStatus.Terminal() }

// With returns the usage with a added, whatever its status.
func (u Usage) With(a *model.Allocation) Usage { return u.Plus(DemandOf(a.AllocatedResources)) }

// Without undoes With for an allocation with the same resources.
func (u Usage) Without(a *model.Allocation) Usage {
	d := DemandOf(a.AllocatedResources)
	u.size = u.size.Minus(d.Size)
	u.allocs--
	for _, core := range d.Cores {
		u.cores = remove(u.cores, core, cmp.Compare)
	}
	for _, claim := range d.Ports {
		u.ports = remove(u.ports, claim.Port, comparePorts)
	}
	return u
}

// Plus returns the usage with one more allocation, which has that demand.
func (u Usage) Plus(d Demand) Usage {
	u.size = u.size.Plus(d.Size)
	u.allocs++
	for _, core := range d.Cores {
		u.cores = insert(u.cores, core, cmp.Compare)
	}
	for _, claim := range d.Ports {
		u.ports = insert(u.ports, claim.Port, comparePorts)
	}
	return u
}

// Size returns the CPU, memory and disk in use.
func (u Usage) Size() Size { return u.size }

// HasCore reports whether an allocation has reserved the core.
func (u Usage) HasCore(id uint16) bool {
	_, found := slices.BinarySearch(u.cores, id)
	return found
}

// HasPort reports whether an allocation holds the port.
func (u Usage) HasPort(port Port) bool {
	_, found := slices.BinarySearchFunc(u.ports, port, comparePorts)
	return found
}

// insert returns a copy of a sorted list with one more v.
func insert[T any](sorted []T, v T, compare func(T, T) int) []T {
	i, _ := slices.BinarySearchFunc(sorted, v, compare)
	return slices.Concat(sorted[:i], []T{v}, sorted[i:])
}

// remove returns a copy of a sorted list with one v fewer.
func remove[T any](sorted []T, v T, compare func(T, T) int) []T {
	i, found := slices.BinarySearchFunc(sorted, v, compare)
	if !found {
		return sorted
	}
	return slices.Concat(sorted[:i], sorted[i+1:])
}
