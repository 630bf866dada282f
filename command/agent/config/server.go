package config

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
)

// Server is the server block.
type Server struct {
	Enabled             bool   `key:"enabled"`
	DataDir             string `key:"data_dir"`
	BootstrapExpect     int    `key:"bootstrap_expect"`
	EncryptKey          Secret `key:"encrypt" json:"-"`
	AuthoritativeRegion string `key:"authoritative_region"`
	OIDCIssuer          string `key:"oidc_issuer"`
	LogFile             string `key:"log_file"`

	ServerJoin       ServerJoin   `key:"server_join"`
	RejoinAfterLeave bool         `key:"rejoin_after_leave"`
	StartTimeout     DurationText `key:"start_timeout"`
	// These four are older spellings of server_join's keys. See Join.
	StartJoin        []string `key:"start_join,append"`
	RetryJoin        []string `key:"retry_join,append"`
	RetryMaxAttempts int      `key:"retry_max"`
	RetryInterval    Duration `key:"retry_interval"`

	RaftProtocol          int           `key:"raft_protocol"`
	RaftMultiplier        *int          `key:"raft_multiplier"`
	RaftSnapshotThreshold *int          `key:"raft_snapshot_threshold"`
	RaftSnapshotInterval  *DurationText `key:"raft_snapshot_interval"`
	RaftTrailingLogs      *int          `key:"raft_trailing_logs"`
	RaftBoltConfig        *RaftBolt     `key:"raft_boltdb,loose"`

	HeartbeatGrace         Duration `key:"heartbeat_grace"`
	MinHeartbeatTTL        Duration `key:"min_heartbeat_ttl"`
	FailoverHeartbeatTTL   Duration `key:"failover_heartbeat_ttl"`
	MaxHeartbeatsPerSecond float64  `key:"max_heartbeats_per_second"`

	NumSchedulers            *int                 `key:"num_schedulers"`
	EnabledSchedulers        []string             `key:"enabled_schedulers,append"`
	DefaultSchedulerConfig   *SchedulerConfig     `key:"default_scheduler_config,loose"`
	PlanRejectionTracker     PlanRejectionTracker `key:"plan_rejection_tracker"`
	DeploymentQueryRateLimit float64              `key:"deploy_query_rate_limit"`
	// ReviveOnResubmit makes submitting an unchanged job start its held allocations.
	ReviveOnResubmit *bool `key:"revive_on_resubmit"`

	JobDefaultPriority *int `key:"job_default_priority"`
	JobMaxPriority     *int `key:"job_max_priority"`
	JobMaxCount        *int `key:"job_max_count"`
	JobMaxSourceSize   Size `key:"job_max_source_size"`
	JobTrackedVersions *int `key:"job_tracked_versions"`

	JobGCInterval             DurationText `key:"job_gc_interval"`
	JobGCThreshold            DurationText `key:"job_gc_threshold"`
	EvalGCThreshold           DurationText `key:"eval_gc_threshold"`
	BatchEvalGCThreshold      DurationText `key:"batch_eval_gc_threshold"`
	DeploymentGCThreshold     DurationText `key:"deployment_gc_threshold"`
	NodeGCThreshold           DurationText `key:"node_gc_threshold"`
	ACLTokenGCThreshold       DurationText `key:"acl_token_gc_threshold"`
	CSIPluginGCThreshold      DurationText `key:"csi_plugin_gc_threshold"`
	CSIVolumeClaimGCInterval  DurationText `key:"csi_volume_claim_gc_interval"`
	CSIVolumeClaimGCThreshold DurationText `key:"csi_volume_claim_gc_threshold"`
	RootKeyGCInterval         DurationText `key:"root_key_gc_interval"`
	RootKeyGCThreshold        DurationText `key:"root_key_gc_threshold"`
	RootKeyRotationThreshold  DurationText `key:"root_key_rotation_threshold"`

	EnableEventBroker  *bool              `key:"enable_event_broker"`
	EventBufferSize    *int               `key:"event_buffer_size"`
	Search             Search             `key:"search,loose"`
	ClientIntroduction ClientIntroduction `key:"client_introduction"`

	LicensePath     string `key:"license_path"`
	NonVotingServer bool   `key:"non_voting_server"`
	RedundancyZone  string `key:"redundancy_zone"`
	UpgradeVersion  string `key:"upgrade_version"`
}

// Join returns server_join together with the older keys beside it.
func (s *Server) Join() ServerJoin {
	return ServerJoin{
		StartJoin:        slices.Concat(s.StartJoin, s.ServerJoin.StartJoin),
		RetryJoin:        slices.Concat(s.RetryJoin, s.ServerJoin.RetryJoin),
		RetryMaxAttempts: cmp.Or(s.RetryMaxAttempts, s.ServerJoin.RetryMaxAttempts),
		RetryInterval:    cmp.Or(s.RetryInterval, s.ServerJoin.RetryInterval),
	}
}

// GossipKey decodes the encrypt key. It is empty if gossip is not encrypted.
func (s *Server) GossipKey() ([]byte, error) {
	key, err := base64.StdEncoding.DecodeString(string(s.EncryptKey))
	if err != nil {
		return nil, errors.New("the encryption key is not base64")
	}
	if !slices.Contains([]int{0, 16, 24, 32}, len(key)) {
		return nil, fmt.Errorf("the encryption key must have 16, 24 or 32 bytes, not %d", len(key))
	}
	return key, nil
}

// RaftBolt tunes the Raft log store.
type RaftBolt struct {
	NoFreelistSync bool `key:"no_freelist_sync"`
}

// SchedulerConfig is the scheduler's configuration in a new cluster.
type SchedulerConfig struct {
	SchedulerAlgorithm            string     `key:"scheduler_algorithm"`
	PreemptionConfig              Preemption `key:"preemption_config"`
	MemoryOversubscriptionEnabled bool       `key:"memory_oversubscription_enabled"`
	RejectJobRegistration         bool       `key:"reject_job_registration"`
	PauseEvalBroker               bool       `key:"pause_eval_broker"`
}

// Preemption says which job types may evict others.
type Preemption struct {
	SystemSchedulerEnabled   bool `key:"system_scheduler_enabled"`
	SysBatchSchedulerEnabled bool `key:"sysbatch_scheduler_enabled"`
	BatchSchedulerEnabled    bool `key:"batch_scheduler_enabled"`
	ServiceSchedulerEnabled  bool `key:"service_scheduler_enabled"`
}

// PlanRejectionTracker makes a node ineligible after many rejected plans.
type PlanRejectionTracker struct {
	Enabled       *bool    `key:"enabled"`
	NodeThreshold int      `key:"node_threshold"`
	NodeWindow    Duration `key:"node_window"`
}

// Search limits the search API.
type Search struct {
	FuzzyEnabled  *bool `key:"fuzzy_enabled"`
	LimitQuery    int   `key:"limit_query"`
	LimitResults  int   `key:"limit_results"`
	MinTermLength int   `key:"min_term_length"`
}

// ClientIntroduction says whether a new node needs a token to register.
type ClientIntroduction struct {
	Enforcement        string   `key:"enforcement"`
	DefaultIdentityTTL Duration `key:"default_identity_ttl"`
	MaxIdentityTTL     Duration `key:"max_identity_ttl"`
}

// Autopilot is the autopilot's configuration in a new cluster.
type Autopilot struct {
	CleanupDeadServers      *bool    `key:"cleanup_dead_servers"`
	LastContactThreshold    Duration `key:"last_contact_threshold"`
	MaxTrailingLogs         int      `key:"max_trailing_logs"`
	MinQuorum               int      `key:"min_quorum"`
	ServerStabilizationTime Duration `key:"server_stabilization_time"`
	EnableRedundancyZones   *bool    `key:"enable_redundancy_zones"`
	DisableUpgradeMigration *bool    `key:"disable_upgrade_migration"`
	EnableCustomUpgrades    *bool    `key:"enable_custom_upgrades"`
}

// Keyring names what wraps the cluster's root keys.
type Keyring struct {
	Provider string            `key:",label"`
	Name     string            `key:"name"`
	Active   bool              `key:"active"`
	Config   map[string]Secret `key:",rest"`
}
