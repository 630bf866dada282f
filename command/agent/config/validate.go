package config

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/drover-sched/drover/internal/model"
)

// errorAt describes a problem with a key, and says where the key was set.
func (c *Config) errorAt(path, format string, args ...any) error {
	err := fmt.Errorf("%s: %s", printable(path), fmt.Sprintf(format, args...))
	if at, ok := c.record.set[path]; ok {
		return at.Wrap(err)
	}
	return err
}

// validator gathers every mistake in a configuration.
type validator struct {
	*Config
	errs []error
}

func (v *validator) require(ok bool, path, format string, args ...any) {
	if !ok {
		v.errs = append(v.errs, v.errorAt(path, format, args...))
	}
}

func (v *validator) check(path string, err error) { v.require(err == nil, path, "%v", err) }

// oneOf lets a value be unset, too.
func (v *validator) oneOf(path, value string, choices ...string) {
	v.require(value == "" || slices.Contains(choices, value), path, "%q is not one of %s", value, strings.Join(choices, ", "))
}

// within lets a value be unset, too.
func (v *validator) within(path string, value *int, low, high int) {
	if value != nil {
		v.require(low <= *value && *value <= high, path, "%d is not between %d and %d", *value, low, high)
	}
}

func (v *validator) absolute(path, dir string) {
	v.require(dir == "" || filepath.IsAbs(dir), path, "must be an absolute path, not %q", dir)
}

func (v *validator) ranges(path, text string) {
	_, err := model.ParseRanges(text)
	v.check(path, err)
}

// Validate reports all that Nomad 1.11 would refuse. It looks at no file and
// resolves no address. For what is valid but missing from Drover, see Unsupported.
func (c *Config) Validate() error {
	v := &validator{Config: c}
	v.agent()
	v.server()
	v.client()
	v.consul()
	v.vaults()
	v.telemetry()
	return errors.Join(v.errs...)
}

const unbounded = 1<<31 - 1

func (v *validator) agent() {
	if !v.Server.Enabled && !v.Client.Enabled {
		v.errs = append(v.errs, errors.New("the agent has nothing to do: enable the server, the client or both, or pass -dev"))
	}
	clientHasDirs := v.Client.StateDir != "" && v.Client.AllocDir != ""
	v.require(v.DevMode || v.DataDir != "" || !v.Server.Enabled && clientHasDirs, "data_dir", "must be set")
	v.absolute("data_dir", v.DataDir)
	v.absolute("plugin_dir", v.PluginDir)
	v.require(!strings.Contains(v.Region, "\x00"), "region", "must not contain a null character")
	v.require(!strings.ContainsAny(v.Datacenter, "\x00*"), "datacenter", "must not contain * or a null character")
	v.within("ports.http", &v.Ports.HTTP, 1, model.MaxPort)
	v.within("ports.rpc", &v.Ports.RPC, 1, model.MaxPort)
	v.within("ports.serf", &v.Ports.Serf, 1, model.MaxPort)
	v.within("server.search.limit_query", &v.Server.Search.LimitQuery, 1, unbounded)
	v.within("server.search.limit_results", &v.Server.Search.LimitResults, 1, unbounded)
	v.within("server.search.min_term_length", &v.Server.Search.MinTermLength, 1, unbounded)
	v.within("limits.http_max_conns_per_client", v.Limits.HTTPMaxConnsPerClient, 0, unbounded)
	v.within("limits.rpc_max_conns_per_client", v.Limits.RPCMaxConnsPerClient, 0, unbounded)
}

func (v *validator) server() {
	s := &v.Server
	v.absolute("server.data_dir", s.DataDir)
	v.within("server.event_buffer_size", s.EventBufferSize, 0, unbounded)
	if config := s.DefaultSchedulerConfig; config != nil {
		v.oneOf("server.default_scheduler_config.scheduler_algorithm", config.SchedulerAlgorithm, "binpack", "spread")
	}
	for _, keyring := range v.KEKProviders {
		v.oneOf("keyring."+keyring.Provider, keyring.Provider, "aead", "awskms", "azurekeyvault", "gcpckms", "transit")
	}
	if !s.Enabled {
		return
	}
	_, err := s.GossipKey()
	v.check("server.encrypt", err)
	v.require(s.RaftProtocol == 3, "server.raft_protocol", "must be 3")
	v.oneOf("server.client_introduction.enforcement", s.ClientIntroduction.Enforcement, "none", "warn", "strict")
	intro := s.ClientIntroduction
	v.require(intro.MaxIdentityTTL == 0 || intro.DefaultIdentityTTL <= intro.MaxIdentityTTL,
		"server.client_introduction.default_identity_ttl", "must not exceed max_identity_ttl")
	v.require(s.MaxHeartbeatsPerSecond >= 0, "server.max_heartbeats_per_second", "must not be negative")
	v.within("server.bootstrap_expect", &s.BootstrapExpect, 0, unbounded)
	v.within("autopilot.min_quorum", &v.Autopilot.MinQuorum, 0, unbounded)
	v.within("autopilot.max_trailing_logs", &v.Autopilot.MaxTrailingLogs, 0, unbounded)
	for _, name := range s.EnabledSchedulers {
		v.oneOf("server.enabled_schedulers", name, "service", "batch", "system", "sysbatch", "_core")
	}
	v.within("server.num_schedulers", s.NumSchedulers, 0, unbounded)
	v.within("server.raft_multiplier", s.RaftMultiplier, 0, 10)
	v.within("server.raft_snapshot_threshold", s.RaftSnapshotThreshold, 1, unbounded)
	v.within("server.raft_trailing_logs", s.RaftTrailingLogs, 1, unbounded)
	v.within("server.job_max_count", s.JobMaxCount, 0, unbounded)
	v.within("server.job_tracked_versions", s.JobTrackedVersions, 1, unbounded)
	_, err = url.Parse(s.OIDCIssuer)
	v.check("server.oidc_issuer", err)
	maxPriority := model.DefaultJobMaxPriority
	if s.JobMaxPriority != nil {
		v.within("server.job_max_priority", s.JobMaxPriority, maxPriority, 1<<15-2)
		maxPriority = *s.JobMaxPriority
	}
	v.within("server.job_default_priority", s.JobDefaultPriority, model.DefaultJobPriority, maxPriority)
}

func (v *validator) client() {
	c := &v.Client
	v.absolute("client.state_dir", c.StateDir)
	v.absolute("client.alloc_dir", c.AllocDir)
	v.absolute("client.alloc_mounts_dir", c.AllocMountsDir)
	v.absolute("client.host_volumes_dir", c.HostVolumesDir)
	v.absolute("client.host_volume_plugin_dir", c.HostVolumePluginDir)
	for _, path := range slices.Sorted(maps.Keys(c.ChrootEnv)) {
		v.require(filepath.IsAbs(path), "client.chroot_env."+path, "the path on the host must be absolute")
	}
	v.require(c.CgroupParent == "" || filepath.IsLocal(strings.TrimPrefix(c.CgroupParent, "/")),
		"client.cgroup_parent", "%q must name a cgroup below the top one", c.CgroupParent)
	v.require(c.NodePool != "all", "client.node_pool", `no node can join "all", which stands for every pool`)
	validPool, _ := regexp.MatchString(`^[a-zA-Z0-9_-]{1,128}$`, c.NodePool)
	v.require(validPool, "client.node_pool", "%q must be 1 to 128 letters, digits, - or _", c.NodePool)
	for _, key := range slices.Sorted(maps.Keys(c.Meta)) {
		v.require(!slices.Contains(strings.Split(key, "."), ""), "client.meta."+key, "a key must have text before and after each dot")
	}
	v.oneOf("client.preferred_address_family", c.PreferredAddressFamily, "ipv4", "ipv6")
	v.within("client.gc_parallel_destroys", &c.GCParallelDestroys, 1, unbounded)
	v.within("client.max_dynamic_port", &c.MaxDynamicPort, 0, model.MaxPort)
	v.within("client.min_dynamic_port", &c.MinDynamicPort, 0, c.MaxDynamicPort)
	v.ranges("client.reservable_cores", c.ReservableCores)
	v.ranges("client.reserved.cores", c.Reserved.Cores)
	v.ranges("client.reserved.reserved_ports", c.Reserved.ReservedPorts)
	for _, network := range c.HostNetworks {
		v.ranges("client.host_network."+network.Name+".reserved_ports", network.ReservedPorts)
	}
	v.subnet("client.bridge_network_subnet", c.BridgeNetworkSubnet, "IPv4", netip.Addr.Is4)
	v.subnet("client.bridge_network_subnet_ipv6", c.BridgeNetworkSubnetIPv6, "IPv6", netip.Addr.Is6)
	validBridge, _ := regexp.MatchString(`^[^\s/:]+$`, c.BridgeNetworkName)
	v.require(validBridge && len(c.BridgeNetworkName) <= maxInterfaceName, "client.bridge_network_name",
		"%q must be 1 to %d bytes, with no space, / or :", c.BridgeNetworkName, maxInterfaceName)
	v.wait("client.template.wait", c.TemplateConfig.Wait)
	v.wait("client.template.wait_bounds", c.TemplateConfig.WaitBounds)
	v.within("client.template.nomad_retry.attempts", c.TemplateConfig.NomadRetry.Attempts, 0, unbounded)
	v.within("client.template.consul_retry.attempts", c.TemplateConfig.ConsulRetry.Attempts, 0, unbounded)
}

// maxInterfaceName is Linux's limit.
const maxInterfaceName = 15

// subnet lets a value be unset, too.
func (v *validator) subnet(path, text, family string, belongs func(netip.Addr) bool) {
	subnet, err := netip.ParsePrefix(text)
	v.require(text == "" || err == nil && belongs(subnet.Addr()), path, "%q is not a range of %s addresses in CIDR form", text, family)
}

func (v *validator) wait(path string, wait *Wait) {
	if wait != nil && wait.Min != nil && wait.Max != nil {
		v.require(*wait.Min <= *wait.Max, path+".max", "must not be less than min, which is %v", wait.Min.Value())
	}
}
