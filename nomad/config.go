package nomad

import (
	"crypto/tls"
	"crypto/x509"
	"net"
	"runtime"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/drover-sched/drover/internal/diagnose"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/nomad/admission"
	"github.com/drover-sched/drover/nomad/consensus"
	"github.com/drover-sched/drover/nomad/events"
	"github.com/drover-sched/drover/nomad/gc"
	"github.com/drover-sched/drover/nomad/heartbeat"
	"github.com/drover-sched/drover/nomad/keyring"
	"github.com/drover-sched/drover/nomad/membership"
	"github.com/drover-sched/drover/nomad/search"
	"github.com/drover-sched/drover/nomad/state"
)

// Config is all that a server is told. Start from DefaultConfig.
type Config struct {
	Name       string
	Region     string
	Datacenter string
	Logger     hclog.Logger

	// DataDir is the server's own directory. If it is empty, Raft's log is kept in memory.
	DataDir string

	// BootstrapExpect is the number of servers that form a new cluster.
	BootstrapExpect int
	// Autopilot holds the settings that a new cluster starts with.
	Autopilot model.AutopilotConfig

	RPC       RPCConfig
	Gossip    membership.Config
	Raft      consensus.Tuning
	Heartbeat heartbeat.Config
	GC        gc.Config
	Keyring   keyring.Config
	Jobs      JobConfig
	Events    EventConfig
	ACL       ACLConfig
	Admission admission.Limits

	Introduction IntroductionConfig
	Search       search.Config

	// Diagnostics, if set, answers for the agent's process.
	Diagnostics *diagnose.Agent

	// SkipDispatchedSummaries leaves dispatched jobs out of the metrics of job summaries.
	SkipDispatchedSummaries bool

	// Vaults holds the Vault clusters that jobs may use, by name.
	Vaults map[string]model.VaultCluster

	ConsulIdentities model.ConsulIdentities

	// OIDCIssuer, if set, is the URL that tasks' identities name as their issuer.
	OIDCIssuer string

	// Schedulers is how many cores scheduling may use. With 0, evaluations stay pending.
	Schedulers int
	// ScheduledTypes, if there are any, are the only types of job whose evaluations are run.
	ScheduledTypes []model.JobType
	// Scheduler holds the settings that a new cluster starts with.
	Scheduler model.SchedulerConfiguration
}

// RPCConfig describes the RPC port.
type RPCConfig struct {
	Bind      string // host:port
	Advertise string // host:port; if empty, what Bind came to
	// Listen, if set, stands in for net.Listen.
	Listen func(network, addr string) (net.Listener, error)

	HandshakeTimeout time.Duration // 0 for none
	MaxConnsPerHost  int           // 0 for no limit

	// ListenTLS and DialTLS are asked at each connection. They, or their results, are nil without TLS.
	ListenTLS, DialTLS func() *tls.Config
	// AllowPlain, if set, says whether a connection may skip TLS although it is configured.
	AllowPlain func() bool
	// HasRole says whether a certificate is that of a "server" or "client" of this region. It goes with ListenTLS.
	HasRole func(cert *x509.Certificate, role string) bool
}

// EventConfig describes the event stream.
type EventConfig struct {
	Enabled    bool
	BufferSize int // transactions that a reader can go back
}

// ACLConfig says whether ACLs are enforced. All of a cluster's servers must agree.
type ACLConfig struct {
	Enabled        bool
	TokenLifetimes model.TokenLifetimes
}

// JobConfig bounds the jobs that a server accepts.
type JobConfig struct {
	MaxCount        int // allocations of one job; 0 for no limit
	MaxSourceSize   int // bytes of a source that is kept; 0 keeps none
	KeptVersions    int // of one job, while this server leads
	DefaultPriority int
	MaxPriority     int

	// ReviveOnResubmit makes registering a job replace its held allocations, unless its meta says otherwise.
	ReviveOnResubmit bool
}

// DefaultConfig returns the settings of a lone server on loopback.
func DefaultConfig() Config {
	return Config{
		Region: "global", Datacenter: "dc1", Logger: hclog.NewNullLogger(), BootstrapExpect: 1,
		RPC:       RPCConfig{Bind: "127.0.0.1:4647", HandshakeTimeout: 5 * time.Second, MaxConnsPerHost: 100},
		Gossip:    membership.Config{Bind: "127.0.0.1:0"},
		Autopilot: model.DefaultAutopilotConfig(),
		Raft:      consensus.DefaultTuning(),
		Heartbeat: heartbeat.DefaultConfig(),
		GC:        gc.DefaultConfig(),
		Keyring:   keyring.DefaultConfig(),
		Admission: admission.DefaultLimits(),
		Search:    search.DefaultConfig(),
		Events:    EventConfig{Enabled: true, BufferSize: events.DefaultBufferSize},
		Jobs: JobConfig{
			MaxCount: model.DefaultJobMaxCount, MaxSourceSize: 1_000_000, KeptVersions: state.DefaultKeptVersions,
			DefaultPriority: model.DefaultJobPriority, MaxPriority: model.DefaultJobMaxPriority, ReviveOnResubmit: true,
		},
		ACL:        ACLConfig{TokenLifetimes: model.TokenLifetimes{Min: time.Minute, Max: 24 * time.Hour}},
		Schedulers: runtime.GOMAXPROCS(0),
		Scheduler:  model.DefaultSchedulerConfiguration(),

		Introduction: IntroductionConfig{Enforcement: EnforceWarn, DefaultTTL: 5 * time.Minute, MaxTTL: 30 * time.Minute},
	}
}
