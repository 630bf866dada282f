package fingerprint

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/drover-sched/drover/internal/model"
)

const defaultMBits = 1000

// link is a network interface that is up.
type link struct {
	name, mac string
	mbits     int
	addresses []netip.Addr
}

func describeNetworks(node *model.Node, config Config) error {
	links, err := detectLinks()
	if err != nil {
		return fmt.Errorf("listing network interfaces: %w", err)
	}
	config.NetworkInterface = cmp.Or(config.NetworkInterface, defaultRouteInterface(), likeliestLink(links))
	return describeLinks(node, config, links)
}

func detectLinks() ([]link, error) {
	interfaces, err := net.Interfaces()
	if err != nil {
		return nil, err
	}
	var links []link
	for _, found := range interfaces {
		if found.Flags&net.FlagUp == 0 {
			continue
		}
		l := link{name: found.Name, mac: found.HardwareAddr.String(), mbits: linkMBits(found.Name)}
		addresses, _ := found.Addrs() // an interface that has just gone has none
		for _, address := range addresses {
			if prefix, err := netip.ParsePrefix(address.String()); err == nil {
				l.addresses = append(l.addresses, prefix.Addr())
			}
		}
		links = append(links, l)
	}
	return links, nil
}

// likeliestLink names the interface to use on a host without a default route.
func likeliestLink(links []link) string {
	for _, suits := range []func(netip.Addr) bool{netip.Addr.IsGlobalUnicast, netip.Addr.IsLoopback} {
		for _, l := range links {
			if slices.ContainsFunc(l.addresses, suits) {
				return l.name
			}
		}
	}
	return ""
}

func describeLinks(node *model.Node, config Config, links []link) error {
	if err := addHostNetworks(node, config.HostNetworks); err != nil {
		return err
	}
	resources := node.NodeResources
	for _, l := range links {
		network := &model.NodeNetworkResource{
			Mode: model.NetworkModeHost, Device: l.name, MacAddress: l.mac,
			Speed: cmp.Or(config.NetworkSpeed, l.mbits, defaultMBits),
		}
		for _, address := range usable(l.addresses, config) {
			network.Addresses = append(network.Addresses, aliases(l.name, address, config)...)
			if l.name == config.NetworkInterface {
				resources.Networks = append(resources.Networks, &model.NetworkResource{
					Mode: model.NetworkModeHost, Device: l.name, MBits: network.Speed,
					IP: address.String(), CIDR: netip.PrefixFrom(address, address.BitLen()).String(),
				})
			}
		}
		if len(network.Addresses) > 0 {
			resources.NodeNetworks = append(resources.NodeNetworks, network)
		}
	}
	switch {
	case len(resources.Networks) > 0:
		node.Attributes["unique.network.ip-address"] = resources.Networks[0].IP
		return nil
	case config.NetworkInterface == "":
		return errors.New("no network interface has an address")
	default:
		return fmt.Errorf("network interface %q does not exist, is down or has no address", config.NetworkInterface)
	}
}

func addHostNetworks(node *model.Node, networks []model.HostNetworkInfo) error {
	for _, network := range networks {
		if _, err := netip.ParsePrefix(network.CIDR); network.CIDR != "" && err != nil {
			return fmt.Errorf("host_network %q: cidr %q is not an address range", network.Name, network.CIDR)
		}
		if node.HostNetworks == nil {
			node.HostNetworks = map[string]*model.HostNetworkInfo{}
		}
		node.HostNetworks[network.Name] = &network
	}
	return nil
}

// usable orders an interface's addresses. Link-local ones count only where there is no other.
func usable(addresses []netip.Addr, config Config) []netip.Addr {
	kept := slices.DeleteFunc(slices.Clone(addresses), netip.Addr.IsLinkLocalUnicast)
	if len(kept) == 0 && !config.NoLinkLocal {
		kept = addresses
	}
	var preferred, others []netip.Addr
	for _, address := range kept {
		if family(address) == cmp.Or(config.PreferredAddressFamily, "ipv4") {
			preferred = append(preferred, address)
		} else {
			others = append(others, address)
		}
	}
	return append(preferred, others...)
}

// aliases lists an address once for each host network that it belongs to. A
// host_network named "default" takes the place of network_interface.
func aliases(device string, address netip.Addr, config Config) []model.NodeNetworkAddress {
	networks := config.HostNetworks
	if !slices.ContainsFunc(networks, func(n model.HostNetworkInfo) bool { return n.Name == model.DefaultHostNetwork }) {
		networks = append([]model.HostNetworkInfo{{Name: model.DefaultHostNetwork, Interface: config.NetworkInterface}}, networks...)
	}
	var found []model.NodeNetworkAddress
	for _, network := range networks {
		within, _ := netip.ParsePrefix(network.CIDR)
		if (network.CIDR == "" || within.Contains(address)) && (network.Interface == "" || network.Interface == device) {
			found = append(found, model.NodeNetworkAddress{
				Family: family(address), Alias: network.Name, Address: address.String(), ReservedPorts: network.ReservedPorts,
			})
		}
	}
	return found
}

func family(address netip.Addr) string {
	if address.Is4() {
		return "ipv4"
	}
	return "ipv6"
}
