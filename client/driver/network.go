package driver

import (
	"context"
	"errors"
)

// NetworkMaker is a Driver whose tasks can join only a network namespace that it made itself, as Docker's join that of
// a pause container. In a group with such a task, the tasks of other drivers join that namespace too.
//
// The driver makes the namespace empty. The client gives it interfaces, and gives each task as Mounts a hosts file
// and, if the job or a CNI plugin sets DNS, a resolv.conf. A run whose Spec.Network.Namespace is set belongs in the namespace of Spec.Owner.AllocID.
type NetworkMaker interface {
	// MakeNetwork makes the namespace of the allocation owner.AllocID, in place of any that it has or what is left of
	// one, and returns its path. It outlives the agent. owner.Task is empty.
	MakeNetwork(ctx context.Context, owner Owner, hostname string) (namespace string, err error)

	// FindNetwork returns the path of a namespace that MakeNetwork made and that still lives, or else ErrNoNetwork.
	FindNetwork(ctx context.Context, allocID string) (namespace string, err error)

	// DestroyNetwork removes the namespace and all that held it. An unknown allocation is not an error.
	DestroyNetwork(ctx context.Context, allocID string) error
}

// ErrNoNetwork is returned for a namespace that was never made, went down with the host, or has been destroyed.
var ErrNoNetwork = errors.New("no such network namespace")

// Address is where a run can be reached on a network of its driver's own, such as Docker's bridge.
type Address struct {
	IP string
	// Ports maps labels to the ports that the run listens on at IP, where the task's config says so.
	Ports map[string]int
	// Advertise makes services with the address mode "auto" use IP and not the host's address.
	Advertise bool
}
