package client

import (
	"context"
	"crypto/tls"
	"net/http"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/drover-sched/drover/client/artifact"
	"github.com/drover-sched/drover/client/chroot"
	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/client/network"
	"github.com/drover-sched/drover/client/session"
	"github.com/drover-sched/drover/client/setup"
	"github.com/drover-sched/drover/client/template"
	"github.com/drover-sched/drover/client/vault"
	"github.com/drover-sched/drover/internal/diagnose"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

// Config is all that a client is told. Defaults are the caller's business, except where noted.
type Config struct {
	// StateDir and AllocDir are absolute, and are created if need be.
	StateDir string
	AllocDir string
	// VolumesDir is absolute, and holds the dynamic host volumes that the client makes.
	VolumesDir string
	// Dev does not wait for the disk, and destroys all allocations on Shutdown.
	Dev bool

	Region string
	// Node describes the machine. The client adds its drivers, its secret and
	// its ID; an ID set here is used only if none is stored.
	Node *model.Node
	// Drivers stay the caller's, to be closed after Shutdown.
	Drivers []driver.Driver
	// UnlistedDrivers are those among them that the node does not report. They only see to the tasks that they already have.
	UnlistedDrivers []string
	// Probes describe what the drivers do not.
	Probes []Probe

	// Local is a server in this process. It is used like one more address, and tried first.
	Local      op.Caller
	Servers    []string
	TLS        func() *tls.Config // nil for none
	NodeTLS    func() *tls.Config // for the HTTP API of other clients; nil for none
	IntroToken model.Credential
	// API is the agent's HTTP API, for what tasks ask in their own name. It may be called before New returns.
	API http.Handler
	// NoAPISocket keeps API for templates, and opens no socket to it for tasks.
	NoAPISocket bool
	// Dial, if set, stands in for the network between the client and Servers.
	Dial func(ctx context.Context, addr string) (session.Conn, error)

	// EnvDenylist names the variables that tasks do not inherit. Nil means taskenv.DefaultDenylist.
	EnvDenylist    []string
	MaxKillTimeout time.Duration
	GC             GCConfig
	Users          setup.UserRules
	Chroot         chroot.Env
	Artifacts      artifact.Config
	Templates      template.Config
	Consul         ConsulConfig
	Vaults         map[string]*vault.Cluster // by name
	Metrics        MetricsConfig
	Network        network.Config

	ACL ACLConfig
	// DisableRemoteExec refuses the commands and actions of users.
	DisableRemoteExec bool

	// Diagnostics, if set, answers for the agent's process.
	Diagnostics *diagnose.Agent

	Logger hclog.Logger
}

// GCConfig says when the directories of ended allocations are removed. A zero limit is none.
type GCConfig struct {
	Interval  time.Duration
	MaxAllocs int
	Parallel  int // how many that the servers have dropped are removed at once; at least one is
	// DiskPercent and InodePercent limit the use of the file system that holds AllocDir.
	DiskPercent  float64
	InodePercent float64
}
