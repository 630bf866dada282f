// Package client is the node's side of an agent: it runs the allocations that
// the servers assign, and answers questions about them.
package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/drover-sched/drover/client/access"
	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/client/hostvolume"
	"github.com/drover-sched/drover/client/network"
	"github.com/drover-sched/drover/client/runner"
	"github.com/drover-sched/drover/client/services"
	"github.com/drover-sched/drover/client/session"
	"github.com/drover-sched/drover/client/state"
	"github.com/drover-sched/drover/client/stats"
	"github.com/drover-sched/drover/client/taskenv"
	"github.com/drover-sched/drover/internal/deep"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/internal/uuid"
)

// Client is a running node. Its methods are safe for concurrent use.
type Client struct {
	config    Config
	node      *model.Node // with its static metadata, and guarded by meta.mu: see Node
	meta      dynamicMeta
	store     *state.Store
	session   *session.Session
	allocs    *allocs
	networks  *network.Manager
	registrar *services.Registrar
	consul    *consulKeeper
	usage     stats.Collector
	volumes   *hostvolume.Keeper
	mux       op.Mux // reach it through guardedMux
	rights    *access.Resolver

	leave       context.CancelFunc // ends the session, the registrar and the collector
	leaveConsul func()
	running     sync.WaitGroup
}

// New restores the node's allocations and starts the client. It does not wait for a server.
func New(config Config) (*Client, error) {
	if err := errors.Join(os.MkdirAll(config.StateDir, 0o700), os.MkdirAll(config.AllocDir, 0o711)); err != nil {
		return nil, err
	}
	c := &Client{config: config}
	var err error
	if c.node, err = describeNode(config); err != nil {
		return nil, err
	}
	probes := slices.Clone(config.Probes)
	for _, d := range config.Drivers {
		if !slices.Contains(config.UnlistedDrivers, d.Traits().Name) {
			probes = append(probes, driverProbe(d))
		}
	}
	if c.consul = newConsulKeeper(c); config.Consul.Fingerprint {
		probes = append(probes, c.consul.probe())
	}
	probes = append(probes, networkProbe(&network.Survey{Config: config.Network, Logger: config.Logger}))
	c.networks = network.New(config.Network, filepath.Join(config.StateDir, "networks"), config.Drivers, config.Logger)
	followProbes := c.lookAll(probes)
	if c.store, err = state.Open(config.StateDir, !config.Dev); err != nil {
		return nil, err
	}
	records, recordsErr := c.store.Records()
	memory, memoryErr := c.store.Memory()
	c.meta.values, err = c.store.NodeMeta()
	if err := cmp.Or(err, recordsErr, memoryErr); err != nil {
		return nil, errors.Join(fmt.Errorf("reading the client's state in %s: %w", config.StateDir, err), c.store.Close())
	}
	if err := c.restoreVolumes(); err != nil {
		return nil, errors.Join(err, c.store.Close())
	}
	held := map[string]uint64{}
	for _, record := range records {
		held[record.Alloc.ID] = record.Alloc.AllocModifyIndex
	}

	catalogue := &services.Native{}
	c.registrar = services.NewRegistrar(catalogue, config.Logger)
	c.allocs = newAllocs(c.runnerHost(), c.store, config.GC)
	c.allocs.succeedRemote = c.succeedRemote
	c.session = session.New(session.Config{
		Region: config.Region, Node: c.Node(), IntroToken: config.IntroToken,
		Servers: c.configuredServers(), Preferred: localAddr, Dial: c.dial,
		Host: c.allocs, Memory: memory, Held: held, Resynced: c.registrar.Resync, Logger: config.Logger,
	})
	catalogue.Servers = c.session.AsNode()
	c.handle()
	c.allocs.restore(c.session, records)
	ctx, leave := context.WithCancel(context.Background())
	c.leave = leave
	c.running.Go(func() { c.session.Run(ctx) })
	c.running.Go(func() { c.registrar.Run(ctx) })
	c.running.Go(func() { c.allocs.keepCollecting(ctx) })
	c.running.Go(func() { c.allocs.keepSharingCores(ctx) })
	c.leaveConsul = c.consul.start()
	followProbes(ctx)
	return c, nil
}

func (c *Client) runnerHost() runner.Host {
	denied := c.config.EnvDenylist
	if denied == nil {
		denied = taskenv.DefaultDenylist()
	}
	drivers := map[string]driver.Driver{}
	for _, d := range c.config.Drivers {
		drivers[d.Traits().Name] = d
	}
	inherited := taskenv.Inherit(os.Environ(), denied)
	return runner.Host{
		AllocDir:       c.config.AllocDir,
		Env:            func() taskenv.Host { return taskenv.Host{Node: c.Node(), Region: c.config.Region, Env: inherited} },
		Drivers:        drivers,
		Steps:          c.steps(),
		MaxKillTimeout: c.config.MaxKillTimeout,
		Registrars:     map[model.ServiceProvider]*services.Registrar{model.ProviderNomad: c.registrar, model.ProviderConsul: c.consul.registrar},
		Consul:         c.consul.catalogue,
		Disconnect:     c.networks.Remove,
		Save:           c.store.Put,
		Stepped:        c.config.Metrics.countStep,
		Logger:         c.config.Logger,
	}
}

// Shutdown leaves tasks running, to be found again by the next start. In dev mode it destroys them.
func (c *Client) Shutdown() error {
	c.leave()
	c.running.Wait()
	var err error
	if c.config.Dev {
		err = c.allocs.destroy()
	}
	c.leaveConsul()
	c.allocs.detach()
	return errors.Join(err, c.store.Close())
}

// Session returns how the client stands with the servers.
func (c *Client) Session() session.Stats { return c.session.Stats() }

// Stats returns the client's section of /v1/agent/self.
func (c *Client) Stats() map[string]string {
	stats := c.Session()
	var silence time.Duration
	if !stats.LastHeartbeat.IsZero() {
		silence = time.Since(stats.LastHeartbeat)
	}
	return map[string]string{
		"node_id":         c.Node().ID,
		"known_servers":   strings.Join(c.Servers(), ","),
		"num_allocations": fmt.Sprint(len(c.allocs.runners())),
		"last_heartbeat":  silence.String(),
		"heartbeat_ttl":   stats.HeartbeatTTL.String(),
	}
}

func describeNode(config Config) (*model.Node, error) {
	node := deep.Copy(config.Node)
	id, idErr := state.KeepID(filepath.Join(config.StateDir, state.NodeIDFile), cmp.Or(node.ID, uuid.New()), !config.Dev)
	secret, secretErr := state.KeepID(filepath.Join(config.StateDir, state.SecretFile), uuid.New(), !config.Dev)
	if err := cmp.Or(idErr, secretErr); err != nil {
		return nil, err
	}
	node.ID, node.SecretID = id, model.Credential(secret)
	return node, nil
}
