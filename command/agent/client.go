package agent

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/go-hclog"

	"github.com/drover-sched/drover/client"
	"github.com/drover-sched/drover/client/fingerprint"
	"github.com/drover-sched/drover/client/setup"
	"github.com/drover-sched/drover/command/agent/config"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/uuid"
)

func (a *agent) startClient(c *config.Config, dirs dirs, logger hclog.Logger) error {
	node, err := a.describeNode(c, dirs)
	if err != nil {
		return err
	}
	drivers, err := a.startNativeDrivers(c, node, dirs, logger)
	if err != nil {
		return err
	}
	from := &c.Client
	to := client.Config{
		StateDir: dirs.client, AllocDir: dirs.allocs, VolumesDir: dirs.volumes, Dev: c.DevMode,
		Region: c.Region, Node: node, Drivers: drivers,
		Servers:     withRPCPort(slices.Concat(from.Servers, from.ServerJoin.StartJoin, from.ServerJoin.RetryJoin)),
		TLS:         a.tls.RPCDialer,
		NodeTLS:     a.tls.NodeDialer,
		EnvDenylist: listOption(c, "env.denylist", "env.blacklist"),
		Users: setup.UserRules{
			Denied: listOption(c, "user.denylist", "user.blacklist"), Drivers: config.SplitList(from.Options["user.checked_drivers"]),
		},
		Chroot:         from.ChrootEnv,
		MaxKillTimeout: from.MaxKillTimeout.Value(),
		GC: client.GCConfig{
			Interval: from.GCInterval.Value(), MaxAllocs: from.GCMaxAllocs, Parallel: from.GCParallelDestroys,
			DiskPercent: from.GCDiskUsageThreshold, InodePercent: from.GCInodeUsageThreshold,
		},
		API: a.api, Templates: a.templateConfig(c), Consul: a.clientConsul(c),
		Metrics:           clientMetrics(&c.Telemetry),
		Network:           networkConfig(from),
		ACL:               client.ACLConfig{Enabled: c.ACL.Enabled, TTL: min(c.ACL.TokenTTL.Value(), c.ACL.PolicyTTL.Value(), c.ACL.RoleTTL.Value())},
		Diagnostics:       a.diagnostics,
		DisableRemoteExec: from.DisableRemoteExec,
		Logger:            logger,
	}
	if to.IntroToken, err = introToken(from.IntroToken, dirs.client); err != nil {
		return err
	}
	if to.Artifacts, err = artifactConfig(from.Artifact); err != nil {
		return err
	}
	if err := addVaults(&to, c, logger); err != nil {
		return err
	}
	if err := a.addDocker(&to, c, logger); err != nil {
		return err
	}
	for _, d := range to.Drivers {
		if name := d.Traits().Name; !driverAllowed(c, name) {
			to.UnlistedDrivers = append(to.UnlistedDrivers, name)
		}
	}
	if a.server != nil {
		to.Local, to.ACL.TTL = a.server, 0 // asking costs a function call
	}
	if a.client, err = client.New(to); err != nil {
		return err
	}
	a.onStop(a.client.Shutdown)
	if a.server != nil {
		a.server.AttachNode(a.NodeID(), a.client.Handler())
	}
	return nil
}

// listOption reads a client option that has a current and an older name.
func listOption(c *config.Config, name, olderName string) []string {
	return config.SplitList(cmp.Or(c.Client.Options[name], c.Client.Options[olderName]))
}

func (a *agent) describeNode(c *config.Config, dirs dirs) (*model.Node, error) {
	from := &c.Client
	node := &model.Node{
		Name: a.name, Datacenter: c.Datacenter, NodeClass: from.NodeClass, NodePool: from.NodePool, Meta: staticMeta(from.Meta),
		HTTPAddr: c.AdvertiseAddrs.HTTP, TLSEnabled: c.TLSConfig.EnableHTTP, NodeMaxAllocs: from.NodeMaxAllocs,
		HostVolumes: staticVolumes(from.HostVolumes), GCVolumesOnNodeGC: from.GCVolumesOnNodeGC,
		CgroupParent: from.CgroupParent,
	}
	if !*from.NoHostUUID {
		node.ID = hostUUID()
	}
	noLinkLocal, err := strconv.ParseBool(cmp.Or(from.Options["fingerprint.network.disallow_link_local"], "false"))
	if err != nil {
		return nil, errors.New("client.options.fingerprint.network.disallow_link_local must be true or false")
	}
	var networks []model.HostNetworkInfo
	for _, network := range from.HostNetworks {
		networks = append(networks, model.HostNetworkInfo(network))
	}
	return node, fingerprint.Describe(node, fingerprint.Config{
		AllocDir: dirs.allocs, CPUTotalCompute: from.CPUCompute, ReservableCores: from.ReservableCores,
		MemoryTotalMB: from.MemoryMB, DiskTotalMB: from.DiskTotalMB, DiskFreeMB: from.DiskFreeMB,
		Reserved:         fingerprint.Reserved(from.Reserved),
		NetworkInterface: from.NetworkInterface, NetworkSpeed: from.NetworkSpeed, PreferredAddressFamily: from.PreferredAddressFamily,
		NoLinkLocal:        noLinkLocal,
		NoServiceDiscovery: from.NomadServiceDiscovery != nil && !*from.NomadServiceDiscovery,
		HostNetworks:       networks, MinDynamicPort: from.MinDynamicPort, MaxDynamicPort: from.MaxDynamicPort,
	})
}

// staticMeta lays the configured metadata over the keys that every Nomad node has, and that jobs may therefore name.
func staticMeta(configured map[string]string) map[string]string {
	const envoyImage = "docker.io/envoyproxy/envoy:v${NOMAD_envoy_version}"
	meta := map[string]string{
		"connect.gateway_image":                           envoyImage,
		"connect.sidecar_image":                           envoyImage,
		"connect.log_level":                               "info",
		"connect.proxy_concurrency":                       "1",
		"connect.transparent_proxy.default_outbound_port": "15001",
		"connect.transparent_proxy.default_uid":           "101",
	}
	maps.Copy(meta, configured)
	return meta
}

// hostUUID returns an ID that stays with the machine, or "" if it has none.
func hostUUID() string {
	for _, path := range []string{"/sys/class/dmi/id/product_uuid", "/etc/machine-id"} {
		content, _ := os.ReadFile(path)
		if id := strings.ToLower(strings.TrimSpace(string(content))); uuid.Valid(id) {
			return id
		} else if id != "" {
			return uuid.Derive(id, 0)
		}
	}
	return ""
}
