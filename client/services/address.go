package services

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/drover-sched/drover/internal/model"
)

// locate returns where a service or a check of a task, or for "" of the group,
// is reached. custom is the job's own address, if it gives one.
func locate(alloc *model.Allocation, owner, custom, mode, label string) (host string, port int, err error) {
	switch mode = cmp.Or(mode, model.AddressAuto); {
	case custom != "" && mode != model.AddressAuto:
		return "", 0, fmt.Errorf("cannot use custom advertise address with %q address mode", mode)
	case mode == model.AddressDriver:
		return "", 0, errors.New(`cannot use address_mode="driver": no driver network exists`)
	case mode != model.AddressAuto && mode != model.AddressHost:
		return "", 0, fmt.Errorf("cannot use address_mode=%q: no allocation network status reported", mode)
	}
	host, port, err = onHost(cmp.Or(alloc.AllocatedResources, &model.AllocatedResources{}), owner, label)
	return cmp.Or(custom, host), port, err
}

// onHost finds a port by its label. A number stands for itself, and has no address.
func onHost(resources *model.AllocatedResources, owner, label string) (string, int, error) {
	networks := resources.Shared.Networks
	if owner != "" {
		networks = cmp.Or(resources.Tasks[owner], &model.AllocatedTaskResources{}).Networks
	}
	if label == "" {
		if len(networks) == 0 {
			return "", 0, nil
		}
		return networks[0].IP, 0, nil
	}
	for _, port := range resources.Shared.Ports {
		if port.Label == label {
			return port.HostIP, port.Value, nil
		}
	}
	for _, network := range networks {
		for _, port := range slices.Concat(network.ReservedPorts, network.DynamicPorts) {
			if port.Label == label {
				return network.IP, port.Value, nil
			}
		}
	}
	number, err := strconv.Atoi(label)
	switch {
	case err != nil:
		return "", 0, fmt.Errorf("invalid port %q: port label not found", label)
	case number < 1 || number > math.MaxUint16:
		return "", 0, fmt.Errorf("invalid port %q: it must be from 1 to %d", label, math.MaxUint16)
	}
	return "", number, nil
}
