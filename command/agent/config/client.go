package config

import (
	"reflect"
	"slices"
	"strconv"
)

// Client is the client block.
type Client struct {
	Enabled        bool   `key:"enabled"`
	StateDir       string `key:"state_dir"`
	AllocDir       string `key:"alloc_dir"`
	AllocMountsDir string `key:"alloc_mounts_dir"`
	LogFile        string `key:"log_file"`

	Servers    []string   `key:"servers,append"`
	ServerJoin ServerJoin `key:"server_join"`
	IntroToken Secret     `key:"intro_token,flag"`
	Drain      *Drain     `key:"drain_on_shutdown,loose"`

	NodeClass      string            `key:"node_class"`
	NodePool       string            `key:"node_pool"`
	Meta           map[string]string `key:"meta"`
	Options        map[string]string `key:"options"`
	NoHostUUID     *bool             `key:"no_host_uuid"`
	Fingerprinters []Fingerprinter   `key:"fingerprint,loose"`

	CPUCompute          int      `key:"cpu_total_compute" json:"CpuCompute"`
	CPUDisableDmidecode bool     `key:"cpu_disable_dmidecode" json:"CpuDisableDmidecode"`
	ReservableCores     string   `key:"reservable_cores"`
	MemoryMB            int      `key:"memory_total_mb"`
	DiskTotalMB         int      `key:"disk_total_mb"`
	DiskFreeMB          int      `key:"disk_free_mb"`
	NodeMaxAllocs       int      `key:"node_max_allocs"`
	Reserved            Reserved `key:"reserved"`

	NetworkInterface               string        `key:"network_interface"`
	NetworkSpeed                   int           `key:"network_speed"`
	PreferredAddressFamily         string        `key:"preferred_address_family"`
	MinDynamicPort                 int           `key:"min_dynamic_port"`
	MaxDynamicPort                 int           `key:"max_dynamic_port"`
	HostNetworks                   []HostNetwork `key:"host_network,loose"`
	BindWildcardDefaultHostNetwork *bool         `key:"bind_wildcard_default_host_network"`
	CNIPath                        string        `key:"cni_path"`
	CNIConfigDir                   string        `key:"cni_config_dir"`
	BridgeNetworkName              string        `key:"bridge_network_name"`
	BridgeNetworkSubnet            string        `key:"bridge_network_subnet"`
	BridgeNetworkSubnetIPv6        string        `key:"bridge_network_subnet_ipv6"`
	BridgeNetworkHairpinMode       bool          `key:"bridge_network_hairpin_mode"`

	GCInterval            Duration `key:"gc_interval"`
	GCParallelDestroys    int      `key:"gc_parallel_destroys"`
	GCDiskUsageThreshold  float64  `key:"gc_disk_usage_threshold"`
	GCInodeUsageThreshold float64  `key:"gc_inode_usage_threshold"`
	GCMaxAllocs           int      `key:"gc_max_allocs"`
	GCVolumesOnNodeGC     bool     `key:"gc_volumes_on_node_gc"`

	MaxKillTimeout        DurationText      `key:"max_kill_timeout"`
	DisableRemoteExec     bool              `key:"disable_remote_exec"`
	CgroupParent          string            `key:"cgroup_parent"`
	ChrootEnv             map[string]string `key:"chroot_env"`
	Users                 Users             `key:"users,loose"`
	ClientMinPort         int               `key:"client_min_port"`
	ClientMaxPort         int               `key:"client_max_port"`
	CommonPluginDir       string            `key:"common_plugin_dir"`
	HostVolumes           []HostVolume      `key:"host_volume,loose"`
	HostVolumesDir        string            `key:"host_volumes_dir"`
	HostVolumePluginDir   string            `key:"host_volume_plugin_dir"`
	NomadServiceDiscovery *bool             `key:"nomad_service_discovery"`
	TemplateConfig        Template          `key:"template,loose"`
	Artifact              Artifact          `key:"artifact,loose"`
}

// Drain is how a node drains itself when its agent leaves.
type Drain struct {
	Deadline         DurationText `key:"deadline"`
	Force            *bool        `key:"force"`
	IgnoreSystemJobs *bool        `key:"ignore_system_jobs"`
}

// Reserved is what the node keeps back from allocations.
type Reserved struct {
	CPU           int    `key:"cpu"`
	Cores         string `key:"cores"`
	MemoryMB      int    `key:"memory"`
	DiskMB        int    `key:"disk"`
	ReservedPorts string `key:"reserved_ports"`
}

// HostNetwork names some of the node's addresses.
type HostNetwork struct {
	Name          string `key:",label"`
	CIDR          string `key:"cidr"`
	Interface     string `key:"interface"`
	ReservedPorts string `key:"reserved_ports"`
}

// HostVolume offers a directory of the node to tasks.
type HostVolume struct {
	Name     string `key:",label"`
	Path     string `key:"path"`
	ReadOnly bool   `key:"read_only"`
}

// Fingerprinter tunes one of the cloud metadata probes.
type Fingerprinter struct {
	Name          string   `key:",label"`
	RetryInterval Duration `key:"retry_interval"`
	RetryAttempts int      `key:"retry_attempts"`
	ExitOnFailure *bool    `key:"exit_on_failure"`
}

// Users is the range of user IDs that drivers may lend to tasks.
type Users struct {
	MinDynamicUser *int `key:"dynamic_user_min"`
	MaxDynamicUser *int `key:"dynamic_user_max"`
}

// Template configures the rendering of tasks' templates.
type Template struct {
	FunctionDenylist     *[]string `key:"function_denylist"`
	FunctionBlacklist    []string  `key:"function_blacklist"`
	DisableSandbox       bool      `key:"disable_file_sandbox"`
	UseClientConsulToken bool      `key:"use_client_consul_token"`
	MaxStale             *Duration `key:"max_stale"`
	BlockQueryWaitTime   Duration  `key:"block_query_wait"`
	Wait                 *Wait     `key:"wait"`
	WaitBounds           *Wait     `key:"wait_bounds"`
	ConsulRetry          Retry     `key:"consul_retry"`
	VaultRetry           Retry     `key:"vault_retry"`
	NomadRetry           Retry     `key:"nomad_retry"`
}

// Wait bounds how long a template waits for its data to settle.
type Wait struct {
	Min *Duration `key:"min"`
	Max *Duration `key:"max"`
}

// Retry is how a template repeats a failed query.
type Retry struct {
	Attempts   *int      `key:"attempts"`
	Backoff    Duration  `key:"backoff"`
	MaxBackoff *Duration `key:"max_backoff"`
}

// Artifact limits tasks' downloads.
type Artifact struct {
	HTTPReadTimeout               DurationText `key:"http_read_timeout"`
	HTTPMaxSize                   Size         `key:"http_max_size"`
	GCSTimeout                    DurationText `key:"gcs_timeout"`
	GitTimeout                    DurationText `key:"git_timeout"`
	HgTimeout                     DurationText `key:"hg_timeout"`
	S3Timeout                     DurationText `key:"s3_timeout"`
	DecompressionFileCountLimit   *int         `key:"decompression_file_count_limit"`
	DecompressionSizeLimit        Size         `key:"decompression_size_limit"`
	DisableArtifactInspection     bool         `key:"disable_artifact_inspection"`
	DisableFilesystemIsolation    bool         `key:"disable_filesystem_isolation"`
	FilesystemIsolationExtraPaths []string     `key:"filesystem_isolation_extra_paths"`
	SetEnvironmentVariables       string       `key:"set_environment_variables"`
}

// Plugin configures a task driver or a device plugin.
type Plugin struct {
	Name   string   `key:",label"`
	Args   []string `key:"args"`
	Config Freeform `key:"config"`
}

// RawExec is the configuration of the raw_exec driver.
type RawExec struct {
	Enabled        *bool    `key:"enabled"`
	DeniedHostUIDs string   `key:"denied_host_uids"`
	DeniedHostGIDs string   `key:"denied_host_gids"`
	DeniedEnvvars  []string `key:"denied_envvars"`
}

// RawExec reads the driver's plugin block. Enabled is never nil: where the
// block is silent, the older client option driver.raw_exec.enable decides.
func (c *Config) RawExec() (RawExec, error) {
	enabled, _ := strconv.ParseBool(c.Client.Options["driver.raw_exec.enable"])
	raw := RawExec{Enabled: &enabled}
	err := c.decodePlugin("raw_exec", &raw)
	return raw, err
}

// Exec is the configuration of the exec driver, and of java.
type Exec struct {
	NoPivotRoot    bool      `key:"no_pivot_root"`
	DefaultPIDMode string    `key:"default_pid_mode"`
	DefaultIPCMode string    `key:"default_ipc_mode"`
	AllowCaps      *[]string `key:"allow_caps"`
	DeniedHostUIDs string    `key:"denied_host_uids"`
	DeniedHostGIDs string    `key:"denied_host_gids"`
}

// Exec reads the plugin block of "exec" or "java".
func (c *Config) Exec(name string) (settings Exec, err error) {
	err = c.decodePlugin(name, &settings)
	return settings, err
}

// decodePlugin fills a struct from a plugin's config block, if there is one.
func (c *Config) decodePlugin(name string, to any) error {
	i := slices.IndexFunc(c.Plugins, func(p Plugin) bool { return p.Name == name })
	if i < 0 || c.Plugins[i].Config.value == nil {
		return nil
	}
	d := decoder{record: &record{}}
	d.decode(reflect.ValueOf(to).Elem(), c.Plugins[i].Config.value, place{path: "plugin." + name + ".config"})
	return d.err()
}
