package view

import (
	"cmp"
	"fmt"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
)

// Usage gives the MHz and bytes in use. Drivers measure memory as RSS or, on cgroups v2, as Usage.
func Usage(usage *api.ResourceUsage) (mhz float64, bytes uint64) {
	memory := cmd.Value(cmd.Value(usage).MemoryStats)
	return cmd.Value(cmd.Value(usage).CpuStats).TotalTicks, cmp.Or(memory.RSS, memory.Usage)
}

// Percent shows a percentage.
func Percent(percent float64) string { return fmt.Sprintf("%.2f%%", percent) }
