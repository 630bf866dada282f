package driver

import (
	"context"
	"slices"
	"strconv"
	"strings"
)

// CoreSharer is a Driver that can move its runs from core to core.
type CoreSharer interface {
	// KeepOff names all the node's reserved cores. From then on, the runs that have none of their own soon leave them.
	KeepOff(ctx context.Context, reserved []uint16)
}

// WithoutCores removes cores from a list, unless none would remain.
func WithoutCores(cores []uint16, unfit func(uint16) bool) []uint16 {
	if left := slices.DeleteFunc(slices.Clone(cores), unfit); len(left) > 0 {
		return left
	}
	return cores
}

// Cpuset spells cores as the kernel reads them.
func Cpuset(cores []uint16) string {
	list := make([]string, len(cores))
	for i, core := range cores {
		list[i] = strconv.Itoa(int(core))
	}
	return strings.Join(list, ",")
}
