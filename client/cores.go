package client

import (
	"context"
	"slices"

	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/internal/model"
)

// recountCores follows the start or the end of an allocation. A count goes through all of them, and few have cores.
func (a *allocs) recountCores(alloc *model.Allocation) {
	if len(coresOf(alloc)) == 0 {
		return
	}
	select {
	case a.recount <- struct{}{}:
	default:
	}
}

// keepSharingCores tells the drivers which cores are reserved, since none sees the tasks of another.
func (a *allocs) keepSharingCores(ctx context.Context) {
	var told []uint16
	for {
		if reserved := a.reservedCores(); !slices.Equal(reserved, told) {
			told = reserved
			for _, d := range a.host.Drivers {
				if sharer, ok := d.(driver.CoreSharer); ok {
					sharer.KeepOff(ctx, reserved)
				}
			}
		}
		select {
		case <-a.recount:
		case <-ctx.Done():
			return
		}
	}
}

// reservedCores lists, in order, those of the allocations that have not ended.
func (a *allocs) reservedCores() (cores []uint16) {
	for _, r := range a.runners() {
		select {
		case <-r.Ended():
		default:
			cores = append(cores, coresOf(r.Wish().Alloc)...)
		}
	}
	slices.Sort(cores)
	return slices.Compact(cores)
}

func coresOf(alloc *model.Allocation) (cores []uint16) {
	if resources := alloc.AllocatedResources; resources != nil {
		for _, task := range resources.Tasks {
			if task != nil {
				cores = append(cores, task.Cpu.ReservedCores...)
			}
		}
	}
	return cores
}
