package config

// ACL is the acl block.
type ACL struct {
	Enabled               bool     `key:"enabled"`
	TokenTTL              Duration `key:"token_ttl"`
	PolicyTTL             Duration `key:"policy_ttl"`
	RoleTTL               Duration `key:"role_ttl"`
	TokenMinExpirationTTL Duration `key:"token_min_expiration_ttl"`
	TokenMaxExpirationTTL Duration `key:"token_max_expiration_ttl"`
	ReplicationToken      Secret   `key:"replication_token"`
}

// Consul configures the use of one Consul cluster.
type Consul struct {
	Name       string   `key:"name,id"`
	Addr       string   `key:"address"`
	GRPCAddr   string   `key:"grpc_address"`
	Namespace  string   `key:"namespace"`
	Timeout    Duration `key:"timeout"`
	Auth       Secret   `key:"auth"`
	Token      Secret   `key:"token"`
	EnableSSL  *bool    `key:"ssl"`
	VerifySSL  *bool    `key:"verify_ssl"`
	ShareSSL   *bool    `key:"share_ssl"`
	CAFile     string   `key:"ca_file"`
	GRPCCAFile string   `key:"grpc_ca_file"`
	CertFile   string   `key:"cert_file"`
	KeyFile    string   `key:"key_file"`

	AutoAdvertise      *bool    `key:"auto_advertise"`
	ChecksUseAdvertise *bool    `key:"checks_use_advertise"`
	Tags               []string `key:"tags,append"`

	ServerAutoJoin               *bool  `key:"server_auto_join"`
	ServerServiceName            string `key:"server_service_name"`
	ServerHTTPCheckName          string `key:"server_http_check_name"`
	ServerSerfCheckName          string `key:"server_serf_check_name"`
	ServerRPCCheckName           string `key:"server_rpc_check_name"`
	ServerFailuresBeforeCritical int    `key:"server_failures_before_critical"`
	ServerFailuresBeforeWarning  int    `key:"server_failures_before_warning"`

	ClientAutoJoin               *bool  `key:"client_auto_join"`
	ClientServiceName            string `key:"client_service_name"`
	ClientHTTPCheckName          string `key:"client_http_check_name"`
	ClientFailuresBeforeCritical int    `key:"client_failures_before_critical"`
	ClientFailuresBeforeWarning  int    `key:"client_failures_before_warning"`

	ServiceIdentity           *Identity `key:"service_identity"`
	ServiceIdentityAuthMethod string    `key:"service_auth_method"`
	TaskIdentity              *Identity `key:"task_identity"`
	TaskIdentityAuthMethod    string    `key:"task_auth_method"`
}

// Vault configures the use of one Vault cluster.
type Vault struct {
	Name               string    `key:"name,id"`
	Enabled            *bool     `key:"enabled"`
	Addr               string    `key:"address"`
	Namespace          string    `key:"namespace"`
	Role               string    `key:"create_from_role"`
	JWTAuthBackendPath string    `key:"jwt_auth_backend_path"`
	TLSCaFile          string    `key:"ca_file"`
	TLSCaPath          string    `key:"ca_path"`
	TLSCertFile        string    `key:"cert_file"`
	TLSKeyFile         string    `key:"key_file"`
	TLSServerName      string    `key:"tls_server_name"`
	TLSSkipVerify      *bool     `key:"tls_skip_verify"`
	DefaultIdentity    *Identity `key:"default_identity"`
}

// Identity is a workload identity that tasks get without asking for it.
type Identity struct {
	Audience    []string          `key:"aud"`
	Env         *bool             `key:"env"`
	File        *bool             `key:"file"`
	Filepath    string            `key:"filepath"`
	TTL         Duration          `key:"ttl"`
	ExtraClaims map[string]string `key:"extra_claims"`
}

// Telemetry configures the agent's metrics.
type Telemetry struct {
	CollectionInterval         DurationText `key:"collection_interval"`
	InMemoryCollectionInterval DurationText `key:"in_memory_collection_interval"`
	InMemoryRetentionPeriod    DurationText `key:"in_memory_retention_period"`
	UseNodeName                bool         `key:"use_node_name"`
	PrefixFilter               []string     `key:"prefix_filter"`
	FilterDefault              *bool        `key:"filter_default"`

	PublishAllocationMetrics           bool     `key:"publish_allocation_metrics"`
	PublishNodeMetrics                 bool     `key:"publish_node_metrics"`
	IncludeAllocMetadataInMetrics      bool     `key:"include_alloc_metadata_in_metrics"`
	AllowedMetadataKeysInMetrics       []string `key:"allowed_metadata_keys_in_metrics"`
	DisableHostname                    bool     `key:"disable_hostname"`
	DisableAllocationHookMetrics       bool     `key:"disable_allocation_hook_metrics"`
	DisableDispatchedJobSummaryMetrics bool     `key:"disable_dispatched_job_summary_metrics"`
	DisableQuotaUtilizationMetrics     bool     `key:"disable_quota_utilization_metrics"`
	DisableRPCRateMetricsLabels        bool     `key:"disable_rpc_rate_metrics_labels"`

	PrometheusMetrics bool     `key:"prometheus_metrics"`
	StatsdAddr        string   `key:"statsd_address"`
	StatsiteAddr      string   `key:"statsite_address"`
	DataDogAddr       string   `key:"datadog_address"`
	DataDogTags       []string `key:"datadog_tags"`

	CirconusAPIApp                     string `key:"circonus_api_app"`
	CirconusAPIToken                   Secret `key:"circonus_api_token"`
	CirconusAPIURL                     string `key:"circonus_api_url"`
	CirconusBrokerID                   string `key:"circonus_broker_id"`
	CirconusBrokerSelectTag            string `key:"circonus_broker_select_tag"`
	CirconusCheckDisplayName           string `key:"circonus_check_display_name"`
	CirconusCheckForceMetricActivation string `key:"circonus_check_force_metric_activation"`
	CirconusCheckID                    string `key:"circonus_check_id"`
	CirconusCheckInstanceID            string `key:"circonus_check_instance_id"`
	CirconusCheckSearchTag             string `key:"circonus_check_search_tag"`
	CirconusCheckSubmissionURL         Secret `key:"circonus_submission_url"`
	CirconusCheckTags                  string `key:"circonus_check_tags"`
	CirconusSubmissionInterval         string `key:"circonus_submission_interval"`
}

// UI configures the web interface.
type UI struct {
	Enabled               *bool                 `key:"enabled"`
	ShowCLIHints          *bool                 `key:"show_cli_hints"`
	Consul                UILink                `key:"consul"`
	Vault                 UILink                `key:"vault"`
	Label                 UILabel               `key:"label"`
	ContentSecurityPolicy ContentSecurityPolicy `key:"content_security_policy"`
}

// UILink points to another product's web interface.
type UILink struct {
	BaseUIURL string `key:"ui_url"`
}

// UILabel tells this cluster's web interface from others.
type UILabel struct {
	Text            string `key:"text"`
	TextColor       string `key:"text_color"`
	BackgroundColor string `key:"background_color"`
}

// ContentSecurityPolicy holds the directives of the HTTP header of that name.
type ContentSecurityPolicy struct {
	ConnectSrc     []string `key:"connect_src"`
	DefaultSrc     []string `key:"default_src"`
	FormAction     []string `key:"form_action"`
	FrameAncestors []string `key:"frame_ancestors"`
	ImgSrc         []string `key:"img_src"`
	ScriptSrc      []string `key:"script_src"`
	StyleSrc       []string `key:"style_src"`
}

// Audit configures Nomad Enterprise's audit log.
type Audit struct {
	Enabled *bool    `key:"enabled"`
	Sinks   Freeform `key:"sink"`
	Filters Freeform `key:"filter"`
}

// Sentinel configures Nomad Enterprise's policy engine.
type Sentinel struct {
	Imports                  Freeform `key:"import"`
	AdditionalEnabledModules []string `key:"additional_enabled_modules"`
}

// Reporting configures Nomad Enterprise's usage reports.
type Reporting struct {
	License               LicenseReporting `key:"license"`
	Address               string           `key:"address"`
	ExportInterval        Duration         `key:"export_interval"`
	SnapshotRetentionTime Duration         `key:"snapshot_retention_time"`
	DisableUsageReporting bool             `key:"disable_product_usage_reporting"`
}

// LicenseReporting switches the report on licence use.
type LicenseReporting struct {
	Enabled *bool `key:"enabled"`
}
