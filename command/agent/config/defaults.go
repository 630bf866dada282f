package config

import (
	"runtime"
	"slices"
	"time"
)

// defaultCluster names the Consul or Vault cluster of a block that has no name.
const defaultCluster = "default"

// Default returns the configuration of an agent that is given none. Where a
// server or client setting is left at zero, that component has the default.
func Default() *Config {
	return &Config{
		Region:         "global",
		Datacenter:     "dc1",
		LogLevel:       "INFO",
		SyslogFacility: "LOCAL0",
		Eventlog:       Eventlog{Level: "error"},
		BindAddr:       "0.0.0.0",
		Ports:          Ports{HTTP: 4646, RPC: 4647, Serf: 4648},
		Limits: Limits{
			HTTPSHandshakeTimeout: "5s",
			HTTPMaxConnsPerClient: new(100),
			RPCHandshakeTimeout:   "5s",
			RPCMaxConnsPerClient:  new(100),
		},
		HTTPAPIResponseHeaders: map[string]string{},
		DisableUpdateCheck:     new(true),
		Server: Server{
			ServerJoin:         defaultJoin(),
			RaftProtocol:       3,
			ReviveOnResubmit:   new(true),
			JobMaxSourceSize:   "1M",
			JobTrackedVersions: new(6),
			EnableEventBroker:  new(true),
			EventBufferSize:    new(100),
			Search:             Search{FuzzyEnabled: new(true), LimitQuery: 20, LimitResults: 100, MinTermLength: 2},
		},
		ACL: ACL{
			TokenTTL: Duration(30 * time.Second), PolicyTTL: Duration(30 * time.Second), RoleTTL: Duration(30 * time.Second),
		},
		Autopilot: Autopilot{
			LastContactThreshold:    Duration(200 * time.Millisecond),
			MaxTrailingLogs:         250,
			ServerStabilizationTime: Duration(10 * time.Second),
		},
		Client: Client{
			ServerJoin:            defaultJoin(),
			NodePool:              "default",
			Meta:                  map[string]string{},
			Options:               map[string]string{},
			NoHostUUID:            new(true),
			MinDynamicPort:        20000,
			MaxDynamicPort:        32000,
			GCInterval:            Duration(time.Minute),
			GCParallelDestroys:    2,
			GCDiskUsageThreshold:  80,
			GCInodeUsageThreshold: 70,
			GCMaxAllocs:           50,
			MaxKillTimeout:        "30s",
			TemplateConfig:        defaultTemplate(),

			CNIPath:                        "/opt/cni/bin:/usr/libexec/cni",
			CNIConfigDir:                   "/opt/cni/config",
			BridgeNetworkName:              "nomad",
			BridgeNetworkSubnet:            "172.26.64.0/20",
			BindWildcardDefaultHostNetwork: new(true),
		},
		Telemetry: Telemetry{CollectionInterval: "1s", InMemoryCollectionInterval: "10s", InMemoryRetentionPeriod: "1m"},
		Consuls:   []Consul{{Name: defaultCluster}},
		Vaults:    []Vault{{Name: defaultCluster}},
	}
}

func defaultTemplate() Template {
	retry := func() Retry {
		return Retry{Attempts: new(12), Backoff: Duration(250 * time.Millisecond), MaxBackoff: new(Duration(time.Minute))}
	}
	return Template{
		FunctionDenylist:   &[]string{"executeTemplate", "plugin", "writeToFile"},
		MaxStale:           new(Duration(87600 * time.Hour)),
		BlockQueryWaitTime: Duration(5 * time.Minute),
		Wait:               &Wait{Min: new(Duration(5 * time.Second)), Max: new(Duration(4 * time.Minute))},
		ConsulRetry:        retry(), VaultRetry: retry(),
		// An outage of the servers stops no task, so these retries never run out.
		NomadRetry: Retry{Attempts: new(0), Backoff: Duration(250 * time.Millisecond), MaxBackoff: new(Duration(5 * time.Second))},
	}
}

// DefaultConsul returns the consul block that has no other name.
func (c *Config) DefaultConsul() Consul {
	return c.Consuls[slices.IndexFunc(c.Consuls, func(block Consul) bool { return block.Name == defaultCluster })]
}

func defaultJoin() ServerJoin {
	return ServerJoin{RetryJoin: []string{}, RetryInterval: Duration(30 * time.Second)}
}

// useDevDefaults makes the agent a lone server and client on the loopback interface.
func (c *Config) useDevDefaults() {
	c.DevMode = true
	c.LogLevel = "DEBUG"
	c.EnableDebug = true
	c.Telemetry.PrometheusMetrics, c.Telemetry.IncludeAllocMetadataInMetrics = true, true
	c.Telemetry.PublishNodeMetrics, c.Telemetry.PublishAllocationMetrics = true, true
	c.BindAddr = "127.0.0.1"
	c.Server.Enabled = true
	c.Server.BootstrapExpect = 1
	c.Client.Enabled = true
	c.Client.Options["driver.raw_exec.enable"] = "true"
	c.Client.GCInterval = Duration(10 * time.Minute)
	c.Client.GCDiskUsageThreshold = 99
	c.Client.GCInodeUsageThreshold = 99
	c.Client.NetworkInterface = "lo"
	if runtime.GOOS == "darwin" {
		c.Client.NetworkInterface = "lo0"
	}
}
