package services

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/client/lifecycle"
	"github.com/drover-sched/drover/internal/model"
)

// locate returns where a service or a check of a task, or for "" of the group,
// is reached. custom is the job's own address, if it gives one.
func locate(m lifecycle.Machine, owner, custom, mode, label string) (host string, port int, err error) {
	resources := cmp.Or(m.Wish.Alloc.AllocatedResources, &model.AllocatedResources{})
	own, network := driverAddress(m, owner), m.NetworkStatus()
	if mode = cmp.Or(mode, model.AddressAuto); mode == model.AddressAuto && custom == "" && own.Advertise {
		mode = model.AddressDriver
	}
	switch {
	case custom != "" && mode != model.AddressAuto:
		return "", 0, fmt.Errorf("cannot use custom advertise address with %q address mode", mode)
	case mode == model.AddressAuto || mode == model.AddressHost:
		host, port, err = onHost(resources, owner, label)
		return cmp.Or(custom, host), port, err
	case mode == model.AddressDriver && own.IP != "":
		host = own.IP
	case mode == model.AddressDriver && network.Address == "":
		return "", 0, errors.New(`cannot use address_mode="driver": no driver network exists`)
	case network.Address == "":
		return "", 0, fmt.Errorf("cannot use address_mode=%q: no allocation network status reported", mode)
	case mode != model.AddressAllocIPv6: // a task in its allocation's network has that address, whatever its driver
		host = network.Address
	case network.AddressIPv6 == "":
		return "", 0, fmt.Errorf("cannot use address_mode=%q: the allocation's network has no IPv6 address", mode)
	default:
		host = network.AddressIPv6
	}
	port, err = inside(resources, own.Ports, owner, label)
	return host, port, err
}

// locateCheck is locate for a check. One that names no mode stays on the host, though the driver advertises its own address.
func locateCheck(m lifecycle.Machine, owner, custom, mode, label string) (string, int, error) {
	if mode == "" && custom == "" {
		mode = model.AddressHost
	}
	return locate(m, owner, custom, mode, label)
}

// driverAddress is empty for the group, and for a task to which its driver gave none.
func driverAddress(m lifecycle.Machine, owner string) driver.Address {
	for _, t := range m.State.Tasks {
		if t.Name == owner && t.Address != nil {
			return *t.Address
		}
	}
	return driver.Address{}
}

// inside finds the port that a task listens on. mapped is what its driver says of that.
func inside(resources *model.AllocatedResources, mapped map[string]int, owner, label string) (int, error) {
	if port, ok := mapped[label]; ok {
		return port, nil
	}
	for _, port := range resources.Shared.Ports {
		if port.Label == label {
			return port.Inner(), nil
		}
	}
	_, port, err := onHost(resources, owner, label)
	return port, err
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
