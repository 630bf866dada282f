package supervisor

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/drover-sched/drover/client/driver"
)

const (
	cgroupMount    = "/sys/fs/cgroup"
	subtreeControl = "cgroup.subtree_control"
)

// Placement says where on the host a client's runs go.
type Placement struct {
	// Parent is the cgroup that holds theirs, from the top of each hierarchy. Empty means driver.DefaultCgroupParent.
	Parent string
	// Cores are those that runs may share. Empty means all.
	Cores []uint16
}

// host is the hierarchies that the host offers. With cgroups v2 alone they are all one.
type host struct {
	holder              hierarchy // finds and kills a run's processes
	memory, cpu, cpuset hierarchy
}

// limiters are a run's cgroups, by controller.
type limiters struct {
	Memory, CPU, Cpuset cgroup `json:",omitzero"`
}

// CanLimit says why this process cannot hold runs to their memory and CPU, if it cannot.
func CanLimit() error { return findHost().canEnforce(driver.Resources{}) }

func (h host) canEnforce(limits driver.Resources) error {
	switch {
	case h.memory.Path == "" || h.cpu.Path == "":
		return errors.New("the memory and cpu controllers of cgroups are missing or read-only")
	case h.cpuset.Path == "" && len(limits.Cores) > 0:
		return errors.New("the cpuset controller of cgroups is missing or read-only")
	}
	return nil
}

// name chooses a run's cgroups, which do not exist yet.
func (h host) name(parent string, id driver.RunID) (holder cgroup, _ limiters) {
	parent = cmp.Or(parent, driver.DefaultCgroupParent)
	holder = h.holder.below(parent).name(id)
	in := func(h hierarchy) cgroup { return cgroup(h.below(parent).below(filepath.Base(holder.Path))) }
	return holder, limiters{Memory: in(h.memory), CPU: in(h.cpu), Cpuset: in(h.cpuset)}
}

// beside lists those that a process does not enter along with holder.
func (l limiters) beside(holder cgroup) []cgroup {
	return slices.DeleteFunc([]cgroup{l.Memory, l.CPU, l.Cpuset}, func(g cgroup) bool { return !g.V1 || g == holder })
}

// setting is a value for one of a cgroup's files. Not every kernel has an optional one.
type setting struct {
	file     string
	value    int64
	optional bool
}

func memorySettings(limits driver.Resources, v1 bool) (settings []setting) {
	hard, soft := cmp.Or(limits.MemoryMaxMB, limits.MemoryMB), int64(0)
	if limits.MemoryMaxMB != 0 {
		soft = limits.MemoryMB
	}
	hardFile, softFile, swapFile := "memory.max", "memory.low", "memory.swap.max"
	if v1 {
		hardFile, softFile, swapFile = "memory.limit_in_bytes", "memory.soft_limit_in_bytes", "memory.swappiness"
	}
	if hard > 0 {
		settings = append(settings, setting{file: hardFile, value: hard << 20}, setting{file: swapFile, optional: true})
	}
	if soft > 0 {
		settings = append(settings, setting{file: softFile, value: soft << 20})
	}
	return settings
}

func cpuSettings(limits driver.Resources, v1 bool) []setting {
	const minShares, maxShares, maxWeight = 2, 1 << 18, 10000
	shares := min(max(limits.CPUMHz, minShares), maxShares)
	switch {
	case limits.CPUMHz == 0:
		return nil
	case v1:
		return []setting{{file: "cpu.shares", value: shares}}
	}
	// The one range is mapped onto the other.
	return []setting{{file: "cpu.weight", value: 1 + (shares-minShares)*(maxWeight-1)/(maxShares-minShares)}}
}

// create makes the cgroups and sets the limits, all but the cores.
func (l limiters) create(limits driver.Resources) error {
	return errors.Join(
		l.Memory.limit("memory", memorySettings(limits, l.Memory.V1)),
		l.CPU.limit("cpu", cpuSettings(limits, l.CPU.V1)),
		l.Cpuset.limit("cpuset", nil),
	)
}

func (g cgroup) limit(controller string, settings []setting) error {
	if g.Path == "" {
		return nil
	}
	if err := g.create(); err != nil {
		return err
	}
	if err := g.inherit(controller); err != nil {
		return err
	}
	for _, s := range settings {
		if err := g.set(s.file, strconv.FormatInt(s.value, 10)); err != nil && (!s.optional || !errors.Is(err, fs.ErrNotExist)) {
			return err
		}
	}
	return nil
}

func (g cgroup) create() error {
	if g.Path == "" {
		return nil
	}
	return os.MkdirAll(g.Path, 0o755)
}

// inherit makes a controller usable in a cgroup, and first in those above it that lack it.
func (g cgroup) inherit(controller string) error {
	if g.Path == cgroupMount || g.V1 && (controller != "cpuset" || g.get("cpuset.mems") != "") ||
		!g.V1 && slices.Contains(strings.Fields(g.get("cgroup.controllers")), controller) {
		return nil
	}
	parent := g.parent()
	if err := parent.inherit(controller); err != nil {
		return err
	}
	if !g.V1 {
		return parent.set(subtreeControl, "+"+controller)
	}
	// A new v1 cpuset is empty, and takes no process.
	return cmp.Or(g.set("cpuset.cpus", parent.get("cpuset.cpus")), g.set("cpuset.mems", parent.get("cpuset.mems")))
}

// sawOutOfMemory reports whether the kernel has killed one of the run's processes for want of memory.
func (l limiters) sawOutOfMemory() bool {
	if l.Memory.Path == "" {
		return false
	}
	file := "memory.events"
	if l.Memory.V1 {
		file = "memory.oom_control"
	}
	_, count, found := strings.Cut(l.Memory.get(file), "oom_kill ")
	return found && !strings.HasPrefix(count, "0")
}
