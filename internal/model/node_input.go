package model

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/drover-sched/drover/internal/uuid"
)

var nodePoolName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-zA-Z0-9_-]{1,128}$`) })

// CheckNodePoolName refuses a name that no pool can have.
func CheckNodePoolName(name string) error {
	if !nodePoolName().MatchString(name) {
		return fmt.Errorf("invalid name %q, must match regex %s", name, nodePoolName())
	}
	return nil
}

// NormalizeNode checks a node as its client sent it, and returns a copy in
// which nothing that the scheduler reads is missing.
func NormalizeNode(sent *Node) (*Node, error) {
	if err := checkNode(sent); err != nil {
		return nil, err
	}
	node := *sent
	node.NodePool = cmp.Or(node.NodePool, NodePoolDefault)
	node.ReservedResources = cmp.Or(node.ReservedResources, &NodeReservedResources{})
	resources := *cmp.Or(node.NodeResources, &NodeResources{})
	resources.MinDynamicPort = cmp.Or(resources.MinDynamicPort, DefaultMinDynamicPort)
	resources.MaxDynamicPort = cmp.Or(resources.MaxDynamicPort, DefaultMaxDynamicPort)
	node.NodeResources = &resources

	switch {
	case slices.Contains(resources.Networks, nil), slices.Contains(resources.NodeNetworks, nil), slices.Contains(resources.Devices, nil),
		hasNil(node.Drivers), hasNil(node.HostVolumes), hasNil(node.HostNetworks):
		return nil, errors.New("node has a null network, device, driver or volume")
	case resources.MinDynamicPort < 0 || resources.MinDynamicPort > resources.MaxDynamicPort || resources.MaxDynamicPort > MaxPort:
		return nil, fmt.Errorf("node has an invalid range of dynamic ports, %d to %d", resources.MinDynamicPort, resources.MaxDynamicPort)
	}
	if resources.NodeNetworks == nil {
		resources.NodeNetworks = nodeNetworksOf(resources.Networks)
	}
	node.ComputedClass = computedClass(&node)
	return &node, nil
}

func checkNode(n *Node) error {
	switch {
	case n == nil:
		return errors.New("missing node for client registration")
	case !uuid.Valid(n.ID):
		return errors.New("missing node ID for client registration")
	case n.Datacenter == "":
		return errors.New("missing datacenter for client registration")
	case n.Name == "":
		return errors.New("missing node name for client registration")
	case len(n.Attributes) == 0:
		return errors.New("missing attributes for client registration")
	case n.SecretID == "":
		return errors.New("missing node secret ID for client registration")
	case !slices.Contains([]NodeStatus{"", NodeInitializing, NodeReady, NodeDown, NodeDisconnected}, n.Status):
		return errors.New("invalid status for node")
	case n.NodePool == NodePoolAll:
		return fmt.Errorf("node is not allowed to register in node pool %q", NodePoolAll)
	}
	return CheckNodePoolName(cmp.Or(n.NodePool, NodePoolDefault))
}

func hasNil[V any](m map[string]*V) bool { return slices.Contains(slices.Collect(maps.Values(m)), nil) }

// nodeNetworksOf describes the networks of a node that reports only the older form.
func nodeNetworksOf(older []*NetworkResource) []*NodeNetworkResource {
	var networks []*NodeNetworkResource
	for _, old := range older {
		network := &NodeNetworkResource{Mode: cmp.Or(old.Mode, NetworkModeHost), Device: old.Device, Speed: old.MBits}
		if old.IP != "" {
			network.Addresses = []NodeNetworkAddress{{Alias: DefaultHostNetwork, Address: old.IP}}
		}
		networks = append(networks, network)
	}
	return networks
}

// computedClass is equal for nodes that differ only in what is unique to each.
func computedClass(n *Node) string {
	shared := func(values map[string]string) map[string]string {
		values = maps.Clone(values)
		maps.DeleteFunc(values, func(name, _ string) bool { return strings.HasPrefix(name, "unique.") })
		return values
	}
	hash := fnv.New64a()
	// JSON sorts the keys of maps, and cannot fail on strings.
	_ = json.NewEncoder(hash).Encode([]map[string]string{
		{"datacenter": n.Datacenter, "class": n.NodeClass, "pool": n.NodePool}, shared(n.Attributes), shared(n.Meta),
	})
	return fmt.Sprintf("v1:%d", hash.Sum64())
}

// NormalizeReport checks what a client says of an allocation, and returns only the fields that are the client's to set.
func NormalizeReport(sent *Allocation) (*Allocation, error) {
	if sent == nil {
		return nil, errors.New("it is null")
	}
	if status := sent.ClientStatus; !status.Terminal() && !slices.Contains([]ClientStatus{ClientPending, ClientRunning, ClientUnknown}, status) {
		return nil, fmt.Errorf("%q is not a client status", status)
	}
	for name, task := range sent.TaskStates {
		if task == nil || slices.Contains(task.Events, nil) {
			return nil, fmt.Errorf("task %q has a null state or event", name)
		}
	}
	return &Allocation{
		ID: sent.ID, ClientStatus: sent.ClientStatus, ClientDescription: sent.ClientDescription,
		TaskStates: sent.TaskStates, DeploymentStatus: sent.DeploymentStatus, NetworkStatus: sent.NetworkStatus,
	}, nil
}
