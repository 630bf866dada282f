package fingerprint

import (
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strconv"

	"github.com/drover-sched/drover/internal/model"
)

// guessedMHz is the speed of a core on hosts that report none, as many ARM machines do.
const guessedMHz = 1000

// processors is what the system says of its CPUs.
type processors struct {
	model string
	cores []model.Core
	// numa lists each NUMA node's cores, as "0-3,8".
	numa map[uint8]string
}

func describeCPU(node *model.Node, config Config, found processors) error {
	reserved, err := model.ParseRanges(config.Reserved.Cores)
	if err != nil {
		return fmt.Errorf("client.reserved.cores: %w", err)
	}
	allowed, err := model.ParseRanges(config.ReservableCores)
	if err != nil {
		return fmt.Errorf("client.reservable_cores: %w", err)
	}

	var reservable []uint16
	withheld := int64(config.Reserved.CPU)
	for i := range found.cores {
		core := &found.cores[i]
		if core.MHz() == 0 {
			core.GuessSpeed = guessedMHz
		}
		core.Disable = slices.Contains(reserved, core.ID) || allowed != nil && !slices.Contains(allowed, core.ID)
		if core.Disable {
			withheld += int64(core.MHz())
		} else {
			reservable = append(reservable, core.ID)
		}
	}
	resources := node.NodeResources
	resources.Processors.Topology = &model.Topology{
		Nodes:                  slices.Sorted(maps.Keys(found.numa)),
		Cores:                  found.cores,
		OverrideTotalCompute:   uint64(config.CPUTotalCompute),
		OverrideWitholdCompute: uint64(config.Reserved.CPU),
	}
	total := resources.TotalMHz()
	resources.Cpu = model.NodeCpuResources{CpuShares: total, TotalCpuCores: uint16(len(found.cores)), ReservableCpuCores: reservable}
	node.ReservedResources.Cpu = model.NodeReservedCpuResources{CpuShares: int64(config.Reserved.CPU), ReservedCpuCores: reserved}

	maps.Copy(node.Attributes, map[string]string{
		"cpu.arch":            runtime.GOARCH,
		"cpu.modelname":       found.model,
		"cpu.frequency":       strconv.FormatUint(found.cores[0].MHz(), 10),
		"cpu.numcores":        strconv.Itoa(len(found.cores)),
		"cpu.reservablecores": strconv.Itoa(len(reservable)),
		"cpu.totalcompute":    strconv.FormatInt(total, 10),
		"cpu.usablecompute":   strconv.FormatInt(max(total-withheld, 0), 10),
		"numa.node.count":     strconv.Itoa(len(found.numa)),
	})
	for id, cores := range found.numa {
		node.Attributes[fmt.Sprintf("numa.node%d.cores", id)] = cores
	}
	return nil
}

// allCores is the list of cores for a system that only counts them.
func allCores() string {
	if runtime.NumCPU() == 1 {
		return "0"
	}
	return "0-" + strconv.Itoa(runtime.NumCPU()-1)
}
