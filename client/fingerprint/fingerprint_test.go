package fingerprint

import (
	"net/netip"
	"path/filepath"
	"testing"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/model"
)

func TestDescribeThisHost(t *testing.T) {
	var node model.Node
	must.NoError(t, Describe(&node, Config{AllocDir: filepath.Join(t.TempDir(), "not/yet")}))
	must.Positive(t, node.NodeResources.TotalMHz())
	must.Positive(t, node.NodeResources.Memory.MemoryMB)
	must.Positive(t, node.NodeResources.Disk.DiskMB)
	must.Eq(t, model.DefaultHostNetwork, node.NodeResources.NodeNetworks[0].Addresses[0].Alias)
	must.StrContains(t, node.Attributes["os.signals"], "SIGUSR1")
	t.Log(node.Attributes)

	must.NoError(t, Describe(&node, Config{CPUTotalCompute: 900, MemoryTotalMB: 64, DiskTotalMB: 7, Reserved: Reserved{CPU: 100}}))
	must.Eq(t, "800", node.Attributes["cpu.usablecompute"])
	must.Eq(t, 64, node.NodeResources.Memory.MemoryMB)
	must.Eq(t, 7, node.NodeResources.Disk.DiskMB)
	must.ErrorContains(t, Describe(&node, Config{NetworkInterface: "none0"}), `"none0"`)
}

func TestALinkLocalAddressIsTheLastResortUnlessDisallowed(t *testing.T) {
	addresses := []netip.Addr{netip.MustParseAddr("169.254.0.1")}
	must.Eq(t, addresses, usable(addresses, Config{}))
	must.SliceEmpty(t, usable(addresses, Config{NoLinkLocal: true}))
}

func TestHostNetworks(t *testing.T) {
	ip := netip.MustParseAddr
	links := []link{
		{name: "eth0", addresses: []netip.Addr{ip("fe80::1"), ip("192.0.2.1"), ip("2001:db8::1")}},
		{name: "eth1", addresses: []netip.Addr{ip("198.51.100.1"), ip("203.0.113.1")}},
	}
	node := &model.Node{Attributes: map[string]string{}, NodeResources: &model.NodeResources{}}
	must.NoError(t, describeLinks(node, Config{
		NetworkInterface: "eth0", PreferredAddressFamily: "ipv6",
		HostNetworks: []model.HostNetworkInfo{{Name: "public", CIDR: "203.0.113.0/24", ReservedPorts: "22"}},
	}, links))
	must.Len(t, 2, node.NodeResources.Networks)
	must.Eq(t, "2001:db8::1", node.Attributes["unique.network.ip-address"])
	must.Eq(t, []model.NodeNetworkAddress{{Family: "ipv4", Alias: "public", Address: "203.0.113.1", ReservedPorts: "22"}},
		node.NodeResources.NodeNetworks[1].Addresses)
}
