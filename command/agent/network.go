package agent

import (
	"net/netip"
	"path/filepath"

	"github.com/drover-sched/drover/client/network"
	"github.com/drover-sched/drover/command/agent/config"
)

func networkConfig(from *config.Client) network.Config {
	to := network.Config{
		PluginDirs: filepath.SplitList(from.CNIPath), ConfigDir: from.CNIConfigDir,
		Bridge: network.Bridge{Name: from.BridgeNetworkName, Hairpin: from.BridgeNetworkHairpinMode},
		// Whoever names host networks means to keep them apart.
		BindWildcard: *from.BindWildcardDefaultHostNetwork && len(from.HostNetworks) == 0,
	}
	for _, text := range []string{from.BridgeNetworkSubnet, from.BridgeNetworkSubnetIPv6} {
		if subnet, err := netip.ParsePrefix(text); err == nil { // else it is unset: Validate has seen it
			to.Bridge.Subnets = append(to.Bridge.Subnets, subnet.Masked())
		}
	}
	return to
}
