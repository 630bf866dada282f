package network

import (
	"context"
	"encoding/json"
	"fmt"
	"net/netip"

	"github.com/containernetworking/cni/libcni"
)

// Nomad's names, which operators' own rules and the leases on a host that ran Nomad refer to.
const (
	bridgeNetwork = "nomad"
	adminChain    = "NOMAD-ADMIN"
)

// Bridge is the network of the mode "bridge".
type Bridge struct {
	// Name is that of the host's interface.
	Name string
	// Subnets are one for IPv4, and perhaps one for IPv6.
	Subnets []netip.Prefix
	// Hairpin lets an allocation reach itself by its mapped ports.
	Hairpin bool
}

// list needs no loopback plugin: a namespace comes with that interface up.
func (b Bridge) list() (*libcni.NetworkConfigList, error) {
	type object = map[string]any // as the plugins' JSON has it
	var ranges [][]object
	var routes []object
	for _, subnet := range b.Subnets {
		everywhere, _ := subnet.Addr().Prefix(0) // no address is too short for that
		ranges, routes = append(ranges, []object{{"subnet": subnet}}), append(routes, object{"dst": everywhere})
	}
	text, err := json.Marshal(object{"cniVersion": "0.4.0", "name": bridgeNetwork, "plugins": []object{
		{
			"type": "bridge", "bridge": b.Name, "isGateway": true, "forceAddress": true, "ipMasq": true, "hairpinMode": b.Hairpin,
			"ipam": object{"type": "host-local", "ranges": ranges, "routes": routes, "dataDir": runDir},
		},
		{"type": "firewall", "backend": "iptables", "iptablesAdminChainName": adminChain},
		{"type": "portmap", "snat": true, "capabilities": object{"portMappings": true}},
	}})
	if err != nil {
		return nil, err
	}
	return libcni.NetworkConfFromBytes(text)
}

// admit lets other hosts reach mapped ports where the host forwards nothing by
// default, as under Docker. The firewall plugin has made the chain.
func (b Bridge) admit(ctx context.Context) error {
	for _, subnet := range b.Subnets {
		program := iptables
		if subnet.Addr().Is6() {
			program = ip6tables
		}
		rule := []string{adminChain, "-o", b.Name, "-d", subnet.String(), "-j", "ACCEPT"}
		if _, err := program.run(ctx, append([]string{"-C"}, rule...)...); err == nil {
			continue
		}
		if _, err := program.run(ctx, append([]string{"-A"}, rule...)...); err != nil {
			return fmt.Errorf("opening the firewall to the bridge: %w", err)
		}
	}
	return nil
}
