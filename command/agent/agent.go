package agent

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/hashicorp/go-hclog"

	"github.com/drover-sched/drover/client"
	"github.com/drover-sched/drover/client/consul"
	"github.com/drover-sched/drover/command/agent/config"
	"github.com/drover-sched/drover/internal/diagnose"
	"github.com/drover-sched/drover/internal/headroom"
	"github.com/drover-sched/drover/internal/httpapi"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/internal/telemetry"
	"github.com/drover-sched/drover/internal/tlsconfig"
	"github.com/drover-sched/drover/internal/ui"
	"github.com/drover-sched/drover/internal/version"
	"github.com/drover-sched/drover/nomad"
)

// agent is the running parts of the process. It implements httpapi.Agent.
type agent struct {
	config atomic.Pointer[config.Config] // replaced by a reload, never changed
	logger hclog.Logger
	name   string
	binds  config.Binds
	tls    *tlsconfig.Source
	http   *httpPorts
	api    *lateHandler
	consul *consul.Agent

	metrics     *telemetry.Telemetry
	diagnostics *diagnose.Agent

	server *nomad.Server  // nil on a client alone
	client *client.Client // nil on a server alone

	joinFailed chan error // delivers if retry_join gives up

	undo []func() error // in the order of starting
}

// start brings up every part, or none. It waits for no leader and no server.
func start(c *config.Config, root hclog.InterceptLogger) (*agent, error) {
	a := &agent{logger: root.Named("agent"), name: c.NodeName, api: newLateHandler(), consul: newConsul(c)}
	a.diagnostics = &diagnose.Agent{Logger: root, LogFile: logPath(c.LogFile), Etc: os.DirFS("/etc"), Profiling: c.EnableDebug || c.ACL.Enabled}
	a.config.Store(c)
	if err := a.prepare(c); err != nil {
		return nil, err
	}
	if err := a.startParts(c, root); err != nil {
		return nil, errors.Join(err, a.stop())
	}
	return a, nil
}

// prepare does what can fail and leaves nothing to undo.
func (a *agent) prepare(c *config.Config) (err error) {
	if a.name == "" {
		if a.name, err = os.Hostname(); err != nil {
			return fmt.Errorf("name is not set, and the host's is unknown: %w", err)
		}
	}
	if a.binds, err = c.ResolveAddresses(); err != nil {
		return err
	}
	a.tls, err = tlsconfig.New(tlsSettings(c))
	return err
}

func (a *agent) startParts(c *config.Config, root hclog.Logger) (err error) {
	if a.http, err = listenHTTP(a.binds.HTTP); err != nil {
		return err
	}
	a.onStop(a.http.close)
	dirs, err := a.claimDirs(c)
	if err != nil {
		return err
	}
	if err := a.startTelemetry(c); err != nil {
		return err
	}
	var caller op.Caller
	if c.Server.Enabled {
		limitMemory(root)
		stop := headroom.Keep()
		a.onStop(func() error {
			stop()
			return nil
		})
		if a.server, err = nomad.New(a.serverConfig(c, dirs, root.Named("nomad"))); err != nil {
			return err
		}
		a.onStop(a.server.Shutdown)
		if err := a.joinServers(c.Server.Join()); err != nil {
			return err
		}
		a.metrics.Add(a.server.Report)
		caller = a.server
	}
	if c.Client.Enabled {
		if err := a.startClient(c, dirs, root.Named("client")); err != nil {
			return err
		}
		a.metrics.Add(a.client.Report)
		caller = a.client // it answers for its own node even without a leader
	}
	logger := root.Named("http")
	api := httpapi.New(httpapi.Config{Caller: caller, Guard: a.guard(), Agent: a, Metrics: a.metrics, Gossip: a.gossip(), Region: c.Region, ACLs: c.ACL.Enabled, Logger: logger})
	a.api.set(api)
	if valueOr(c.UI.Enabled, true) {
		api = ui.Before(api)
	}
	a.onStop(a.http.serve(api, c, a.tls.HTTPSListener, logger))
	a.joinConsul(c, root.Named("consul"))
	return nil
}

// guard prefers the server, which has no cache to be behind.
func (a *agent) guard() op.Guard {
	if a.server != nil {
		return a.server
	}
	return a.client
}

func (a *agent) onStop(undo func() error) { a.undo = append(a.undo, undo) }

// stop undoes every step of starting, in reverse, even if some fail.
func (a *agent) stop() (err error) {
	for _, undo := range slices.Backward(a.undo) {
		err = errors.Join(err, undo())
	}
	return err
}

func (a *agent) NodeID() string {
	if a.client == nil {
		return ""
	}
	return a.client.Node().ID
}

// shownConfig is the config of /v1/agent/self.
type shownConfig struct {
	*config.Config
	Version shownVersion
}

type shownVersion struct{ Version, VersionPrerelease, VersionMetadata, Revision string }

func (a *agent) Self(context.Context) (*httpapi.Self, error) {
	self := &httpapi.Self{
		Config: shownConfig{a.config.Load().Shown(), shownVersion{
			Version: version.Nomad, VersionMetadata: "drover." + version.Drover, Revision: version.Revision,
		}},
		Stats: map[string]map[string]string{"runtime": {
			"kernel.name": runtime.GOOS, "arch": runtime.GOARCH, "version": runtime.Version(),
			"cpu_count": strconv.Itoa(runtime.NumCPU()), "max_procs": strconv.Itoa(runtime.GOMAXPROCS(0)),
			"goroutines": strconv.Itoa(runtime.NumGoroutine()),
		}},
	}
	if a.client != nil {
		self.Stats["client"] = a.client.Stats()
	}
	if a.server == nil {
		return self, nil
	}
	maps.Copy(self.Stats, a.server.Stats())
	self.Member = a.server.Member()
	return self, nil
}

func (a *agent) Health(context.Context) map[httpapi.Role]error {
	health := map[httpapi.Role]error{}
	report := func(role httpapi.Role, ok bool, problem string) {
		if health[role] = nil; !ok {
			health[role] = errors.New(problem)
		}
	}
	if a.server != nil {
		report(httpapi.RoleServer, a.server.HasLeader(), "no leader")
	}
	if a.client != nil {
		report(httpapi.RoleClient, a.client.Session().Synced, "no working session with a server")
	}
	return health
}

func (a *agent) Servers() []string {
	servers := a.client.Servers()
	if a.server != nil && !slices.Contains(servers, a.server.RPCAddr()) {
		servers = append(servers, a.server.RPCAddr())
	}
	return servers
}

func (a *agent) SetServers(_ context.Context, addresses []string) error {
	a.client.SetServers(withRPCPort(addresses))
	return nil
}

// withRPCPort gives the usual RPC port to the addresses that have none.
func withRPCPort(addresses []string) []string {
	var complete []string
	for _, address := range addresses {
		complete = append(complete, config.WithPort(address, config.Default().Ports.RPC))
	}
	return complete
}
