package docker

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"

	"github.com/drover-sched/drover/client/driver"
)

// joinsGroup reports whether the task runs in its allocation's namespace.
func (p *planner) joinsGroup() bool {
	return p.spec.Network.Namespace != "" && p.task.NetworkMode == ""
}

func (p *planner) planNetwork() error {
	task, host := p.task, &p.host
	p.config.Hostname, host.NetworkMode = task.Hostname, container.NetworkMode(task.NetworkMode)
	host.DNSSearch, host.DNSOptions = task.DNSSearchDomains, task.DNSOptions
	for _, server := range task.DNSServers {
		address, err := netip.ParseAddr(strings.TrimSpace(server))
		if err != nil {
			return badConfig("dns_servers: %q is not an IP address", server)
		}
		host.DNS = append(host.DNS, address)
	}
	if err := p.planEndpoint(); err != nil {
		return err
	}
	if !p.joinsGroup() {
		host.ExtraHosts = task.ExtraHosts
		return p.planPorts()
	}
	host.NetworkMode = container.NetworkMode("container:" + pauseName(allocID(p.spec.Dir)))
	if task.Hostname != "" || len(host.DNS) > 0 {
		return badConfig("hostname and dns_servers cannot be set in a group with a network of its own: use its network block")
	}
	_, err := hostsLines(task.ExtraHosts)
	return err
}

// hostsLines turns entries written as "name:address" into lines of a hosts file.
func hostsLines(entries []string) (string, error) {
	var lines strings.Builder
	for _, entry := range entries {
		name, address, _ := strings.Cut(entry, ":")
		ip, err := netip.ParseAddr(strings.Trim(address, " []"))
		if err != nil || ip.Zone() != "" || strings.TrimSpace(name) == "" || strings.ContainsAny(name, "\r\n#") {
			return "", badConfig(`extra_hosts: %q is not "name:address"`, entry)
		}
		fmt.Fprintf(&lines, "%s %s\n", ip, name)
	}
	return lines.String(), nil
}

func (p *planner) planEndpoint() error {
	task := p.task
	p.endpoint.Aliases = task.NetworkAliases
	if task.MACAddress != "" {
		mac, err := net.ParseMAC(task.MACAddress)
		if err != nil {
			return badConfig("mac_address: %q is not one", task.MACAddress)
		}
		p.endpoint.MacAddress = network.HardwareAddr(mac)
	}
	if task.IPv4Address == "" && task.IPv6Address == "" {
		return nil
	}
	fixed := &network.EndpointIPAMConfig{}
	if fixed.IPv4Address.UnmarshalText([]byte(task.IPv4Address)) != nil {
		return badConfig("ipv4_address: %q is not an IP address", task.IPv4Address)
	}
	if fixed.IPv6Address.UnmarshalText([]byte(task.IPv6Address)) != nil {
		return badConfig("ipv6_address: %q is not an IP address", task.IPv6Address)
	}
	p.endpoint.IPAMConfig = fixed
	return nil
}

// published returns the ports that the engine is to forward, each with its To.
func (p *planner) published() (ports []driver.Port, err error) {
	task, given := p.task, p.spec.Network.Ports
	for label, to := range task.PortMap {
		if to < 1 || to > math.MaxUint16 {
			return nil, badConfig("port_map: %q is mapped to %d, which is not a port", label, to)
		}
	}
	for _, label := range task.Ports {
		if !slices.ContainsFunc(given, func(port driver.Port) bool { return port.Label == label }) {
			return nil, fmt.Errorf("port %q not found, check network block", label)
		}
	}
	for _, port := range given {
		if port.OfTask || slices.Contains(task.Ports, port.Label) {
			port.To = cmp.Or(task.PortMap[port.Label], port.To, port.Value)
			ports = append(ports, port)
		}
	}
	if len(ports) == 0 && len(task.PortMap) > 0 {
		return nil, errors.New("port_map needs a network in the task's own resources: for the group's ports, use ports")
	}
	return ports, nil
}

func (p *planner) planPorts() error {
	ports, err := p.published()
	if mode := p.host.NetworkMode; err != nil || mode.IsHost() || mode.IsNone() || mode.IsContainer() {
		return err
	}
	p.config.ExposedPorts, p.host.PortBindings = network.PortSet{}, network.PortMap{}
	for _, port := range ports {
		hostIP, _ := netip.ParseAddr(port.HostIP) // none means all
		for _, protocol := range []network.IPProtocol{network.TCP, network.UDP} {
			inner, _ := network.PortFrom(uint16(port.To), protocol)
			p.config.ExposedPorts[inner] = struct{}{}
			p.host.PortBindings[inner] = append(p.host.PortBindings[inner], network.PortBinding{HostIP: hostIP, HostPort: strconv.Itoa(port.Value)})
		}
	}
	return nil
}
