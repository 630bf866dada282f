// Package config reads an agent's configuration from files and flags.
//
// The structs of this package are the schema. A field's name is the one that
// /v1/agent/self shows, and its tag gives its key in a file, then any options:
//
//	append  a later list extends an earlier one instead of replacing it
//	loose   an unknown key anywhere in this block is a warning, not an error
//	flag    only a command line flag can set it
//	label   the field takes the block's label, as in host_volume "data" { }
//	id      blocks that agree on this attribute are the same block
//	rest    this map takes every key that no other field does
//
// There is no merge step: every file, and then the flags, are decoded onto one
// value that starts with the defaults. A zero ("", 0, false, []) counts as
// unset, and so never overrides, unless the field is a pointer.
package config

// Config is the whole configuration of an agent.
type Config struct {
	Region     string `key:"region"`
	Datacenter string `key:"datacenter"`
	NodeName   string `key:"name"`
	DataDir    string `key:"data_dir"`
	PluginDir  string `key:"plugin_dir"`

	LogLevel           string       `key:"log_level"`
	LogJSON            bool         `key:"log_json" json:"LogJson"`
	LogIncludeLocation bool         `key:"log_include_location"`
	LogFile            string       `key:"log_file"`
	LogRotateBytes     int          `key:"log_rotate_bytes"`
	LogRotateDuration  DurationText `key:"log_rotate_duration"`
	LogRotateMaxFiles  int          `key:"log_rotate_max_files"`
	EnableSyslog       bool         `key:"enable_syslog"`
	SyslogFacility     string       `key:"syslog_facility"`
	Eventlog           Eventlog     `key:"eventlog,loose"`

	BindAddr       string    `key:"bind_addr"`
	Ports          Ports     `key:"ports"`
	Addresses      Addresses `key:"addresses"`
	AdvertiseAddrs Addresses `key:"advertise"`
	TLSConfig      TLS       `key:"tls"`
	Limits         Limits    `key:"limits,loose"`
	RPC            RPC       `key:"rpc,loose"`

	HTTPAPIResponseHeaders    map[string]string `key:"http_api_response_headers"`
	EnableDebug               bool              `key:"enable_debug"`
	LeaveOnInt                bool              `key:"leave_on_interrupt"`
	LeaveOnTerm               bool              `key:"leave_on_terminate"`
	DisableUpdateCheck        *bool             `key:"disable_update_check"`
	DisableAnonymousSignature bool              `key:"disable_anonymous_signature"`

	Server       Server    `key:"server"`
	Autopilot    Autopilot `key:"autopilot"`
	KEKProviders []Keyring `key:"keyring,append"`
	Client       Client    `key:"client"`
	Plugins      []Plugin  `key:"plugin,loose"`

	ACL       ACL       `key:"acl"`
	Consuls   []Consul  `key:"consul,loose"`
	Vaults    []Vault   `key:"vault,loose"`
	Telemetry Telemetry `key:"telemetry"`
	UI        UI        `key:"ui,loose"`
	Audit     Audit     `key:"audit,loose"`
	Sentinel  Sentinel  `key:"sentinel,loose"`
	Reporting Reporting `key:"reporting,loose"`

	// MisplacedServerJoin belongs in server or client. Nomad lets it pass.
	MisplacedServerJoin Freeform `key:"server_join" json:"-"`

	DevMode bool
	// Files are the files that were read, in order.
	Files []string

	record record
}

// Ports are the ports that the agent listens on.
type Ports struct {
	HTTP int `key:"http"`
	RPC  int `key:"rpc"`
	Serf int `key:"serf"`
}

// Addresses holds one address, or a template for one, per protocol.
type Addresses struct {
	HTTP string `key:"http"`
	RPC  string `key:"rpc"`
	Serf string `key:"serf"`
}

// TLS configures mutual TLS for HTTP and RPC.
type TLS struct {
	EnableHTTP           bool   `key:"http"`
	EnableRPC            bool   `key:"rpc"`
	CAFile               string `key:"ca_file"`
	CertFile             string `key:"cert_file"`
	KeyFile              string `key:"key_file"`
	VerifyServerHostname bool   `key:"verify_server_hostname"`
	VerifyHTTPSClient    bool   `key:"verify_https_client"`
	RPCUpgradeMode       bool   `key:"rpc_upgrade_mode"`
	TLSMinVersion        string `key:"tls_min_version"`
	TLSCipherSuites      string `key:"tls_cipher_suites"`
}

// Limits bound what one peer may hold. Zero lifts a limit.
type Limits struct {
	HTTPSHandshakeTimeout DurationText `key:"https_handshake_timeout"`
	HTTPMaxConnsPerClient *int         `key:"http_max_conns_per_client"`
	RPCHandshakeTimeout   DurationText `key:"rpc_handshake_timeout"`
	RPCMaxConnsPerClient  *int         `key:"rpc_max_conns_per_client"`
}

// RPC tunes the multiplexing of RPC connections.
type RPC struct {
	AcceptBacklog          int      `key:"accept_backlog"`
	KeepAliveInterval      Duration `key:"keep_alive_interval"`
	ConnectionWriteTimeout Duration `key:"connection_write_timeout"`
	StreamOpenTimeout      Duration `key:"stream_open_timeout"`
	StreamCloseTimeout     Duration `key:"stream_close_timeout"`
	DialTimeout            Duration `key:"dial_timeout"`
}

// Eventlog configures the Windows event log.
type Eventlog struct {
	Enabled bool   `key:"enabled"`
	Level   string `key:"level"`
}

// ServerJoin says which servers to contact at start, and how persistently.
type ServerJoin struct {
	StartJoin        []string `key:"start_join"`
	RetryJoin        []string `key:"retry_join"`
	RetryMaxAttempts int      `key:"retry_max"`
	RetryInterval    Duration `key:"retry_interval"`
}
