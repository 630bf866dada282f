package model

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const (
	// DefaultHostNetwork is the host network of a port that names none.
	DefaultHostNetwork = "default"

	// NetworkModeHost shares the node's network. An empty mode means the same.
	NetworkModeHost = "host"
	// NetworkModeBridge is a namespace on the node's bridge.
	NetworkModeBridge = "bridge"
	// NetworkModeNone is a namespace with only loopback.
	NetworkModeNone = "none"
	// NetworkModeCNI is followed by the name of one of the node's CNI networks.
	NetworkModeCNI = "cni/"

	// The range of dynamic ports on a node that sets none.
	DefaultMinDynamicPort = 20000
	DefaultMaxDynamicPort = 32000

	// MaxPort is the highest port number.
	MaxPort = 65535
)

// NetworkResource is a network that a group asks for, was given, or a node has.
type NetworkResource struct {
	sparse
	Mode          string     `json:",omitempty"`
	Device        string     `json:",omitempty"`
	CIDR          string     `json:",omitempty"`
	IP            string     `json:",omitempty"`
	Hostname      string     `json:",omitempty"`
	MBits         int        `json:",omitempty"` // retired in jobs
	DNS           *DNSConfig `json:",omitempty"`
	ReservedPorts []Port     `json:",omitempty"`
	DynamicPorts  []Port     `json:",omitempty"`
	CNI           *CNIConfig `json:",omitempty"`
}

// Separate reports whether the network is other than the node's own.
func (n *NetworkResource) Separate() bool { return !oneOf(n.Mode, "", NetworkModeHost) }

// Network returns the group's network block, or an empty one.
func (g *TaskGroup) Network() *NetworkResource {
	if len(g.Networks) == 0 {
		return &NetworkResource{}
	}
	return g.Networks[0]
}

// Port is a labelled port. Value is on the host; To is inside the allocation's network.
type Port struct {
	sparse
	Label           string `json:",omitempty"`
	Value           int    `json:",omitempty"`
	To              int    `json:",omitempty"`
	HostNetwork     string `json:",omitempty"`
	IgnoreCollision bool   `json:",omitempty"`
}

// AllocatedPortMapping is a port that an allocation holds on one of its node's addresses.
type AllocatedPortMapping struct {
	sparse
	Label           string `json:",omitempty"`
	Value           int    `json:",omitempty"`
	To              int    `json:",omitempty"`
	HostIP          string `json:",omitempty"`
	IgnoreCollision bool   `json:",omitempty"`
}

// Inner returns the port that the task listens on.
func (p AllocatedPortMapping) Inner() int {
	if p.To > 0 {
		return p.To
	}
	return p.Value
}

// DNSConfig is the resolver configuration of an allocation's network.
type DNSConfig struct {
	Servers  []string
	Searches []string
	Options  []string
}

// CNIConfig is passed to CNI plugins.
type CNIConfig struct {
	Args map[string]string
}

// ParseRanges reads a list such as "22,8000-8010" of ports or cores. It returns
// the numbers in order, each once.
func ParseRanges(text string) ([]uint16, error) {
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	var numbers []uint16
	for part := range strings.SplitSeq(text, ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		low, lowErr := strconv.ParseUint(strings.TrimSpace(from), 10, 16)
		high, highErr := strconv.ParseUint(strings.TrimSpace(to), 10, 16)
		if lowErr != nil || highErr != nil || low > high {
			return nil, fmt.Errorf("%q is not a number or a rising range from 0 to %d", strings.TrimSpace(part), MaxPort)
		}
		for n := low; n <= high; n++ {
			numbers = append(numbers, uint16(n))
		}
		if len(numbers) > 2*MaxPort { // overlapping ranges must not grow without bound
			slices.Sort(numbers)
			numbers = slices.Compact(numbers)
		}
	}
	slices.Sort(numbers)
	return slices.Compact(numbers), nil
}
