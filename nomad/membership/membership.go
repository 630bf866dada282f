// Package membership lets the servers of a region find each other, and notice
// each other's failure, by gossip. It decides nothing about Raft: see package quorum.
package membership

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/memberlist"
	"github.com/hashicorp/serf/serf"
)

// Config describes the gossip port.
type Config struct {
	Bind      string // host:port
	Advertise string // host:port; if empty, what Bind came to
	// Transport, if set, stands in for the port.
	Transport memberlist.Transport

	// Key encrypts gossip, unless the directory has a keyring already.
	Key []byte
	// RejoinAfterLeave makes a server that left look for its former peers when it starts again.
	RejoinAfterLeave bool
}

// Advertised resolves the address that the other servers are told.
func (c Config) Advertised() (*net.TCPAddr, error) {
	addr, err := net.ResolveTCPAddr("tcp", cmp.Or(c.Advertise, c.Bind))
	if err != nil {
		return nil, fmt.Errorf("bad gossip address: %w", err)
	}
	return addr, nil
}

// Pool is this server's part in gossip.
type Pool struct {
	serf   *serf.Serf
	roster *Roster
	logger hclog.Logger

	closed  chan struct{}
	running sync.WaitGroup
}

// Open starts to gossip as self, and keeps roster current. With a dir, peers and keys outlast a restart.
func Open(config Config, dir string, self Server, roster *Roster, logger hclog.Logger) (*Pool, error) {
	settings := settingsFor(self, logger)
	settings.RejoinAfterLeave = config.RejoinAfterLeave
	if err := setAddresses(settings, config); err != nil {
		return nil, err
	}
	if dir != "" {
		settings.SnapshotPath = filepath.Join(dir, "serf", "snapshot")
		if err := os.MkdirAll(filepath.Dir(settings.SnapshotPath), 0o700); err != nil {
			return nil, err
		}
	}
	if err := setKeyring(settings, dir, config.Key, logger); err != nil {
		return nil, err
	}
	events := make(chan serf.Event, 64)
	settings.EventCh = events
	gossip, err := serf.Create(settings)
	if err != nil {
		return nil, fmt.Errorf("cannot start gossip: %w", err)
	}
	p := &Pool{serf: gossip, roster: roster, logger: logger, closed: make(chan struct{})}
	p.refresh()
	p.follow(events)
	return p, nil
}

func settingsFor(self Server, logger hclog.Logger) *serf.Config {
	s := serf.DefaultConfig()
	s.NodeName, s.Tags, s.Merge = self.Name, self.tags(), admission{region: self.Region}
	s.Logger = logger.StandardLogger(&hclog.StandardLoggerOptions{InferLevels: true})
	s.MemberlistConfig.Logger, s.LogOutput = s.Logger, nil
	s.DisableCoordinates = true
	s.ReconnectInterval, s.ReconnectTimeout = 5*time.Second, 72*time.Hour

	// A server that returns under a new address conflicts with its former self until that has
	// failed. It must not give way, and takes its name back at the next exchange of lists.
	s.EnableNameConflictResolution = false
	s.MemberlistConfig.DeadNodeReclaimTime = time.Nanosecond
	s.MemberlistConfig.PushPullInterval = 5 * time.Second
	return s
}

func setAddresses(s *serf.Config, config Config) error {
	bind, err := net.ResolveTCPAddr("tcp", config.Bind)
	if err != nil {
		return fmt.Errorf("bad gossip address: %w", err)
	}
	m := s.MemberlistConfig
	m.BindAddr, m.BindPort, m.Transport = bind.IP.String(), bind.Port, config.Transport
	if config.Advertise == "" {
		return nil
	}
	advertised, err := config.Advertised()
	if err == nil {
		m.AdvertiseAddr, m.AdvertisePort = advertised.IP.String(), advertised.Port
	}
	return err
}

// admission keeps out whatever could not share a quorum with this server.
type admission struct{ region string }

func (a admission) NotifyMerge(members []*serf.Member) error {
	for _, m := range members {
		if m.Tags["role"] != role {
			return fmt.Errorf("%s is not a Drover server", m.Name)
		}
		if region := m.Tags["region"]; region != a.region {
			return fmt.Errorf("%s is in the region %q, and Drover does not federate regions", m.Name, region)
		}
	}
	return nil
}

// follow refreshes the roster after events. Serf holds a lock while it sends
// one, and refresh needs that lock, so another goroutine has to receive them.
func (p *Pool) follow(events <-chan serf.Event) {
	stale := make(chan struct{}, 1)
	p.running.Go(func() {
		for range stale {
			p.refresh()
		}
	})
	p.running.Go(func() {
		defer close(stale)
		for {
			select {
			case <-events:
			case <-p.closed:
				return
			}
			select {
			case stale <- struct{}{}:
			default:
			}
		}
	})
}

func (p *Pool) refresh() {
	var servers Servers
	for _, m := range p.serf.Members() {
		servers = append(servers, serverOf(m))
	}
	p.roster.set(servers)
}

// Members returns the pool as gossip has it: this server, then the others by name.
func (p *Pool) Members() []serf.Member {
	members := p.serf.Members()
	slices.SortFunc(members, func(a, b serf.Member) int { return cmp.Compare(a.Name, b.Name) })
	self := p.Self().Name
	if i := slices.IndexFunc(members, func(m serf.Member) bool { return m.Name == self }); i > 0 {
		return slices.Concat(members[i:i+1], members[:i], members[i+1:])
	}
	return members
}

// Self returns this server's own entry.
func (p *Pool) Self() serf.Member { return p.serf.LocalMember() }

// Stats returns figures about gossip.
func (p *Pool) Stats() map[string]string {
	stats := p.serf.Stats()
	stats["coordinate_resets"] = "0" // serf leaves it out while it keeps no coordinates
	return stats
}

// ForceLeave declares that a failed server will not return. With prune, it is not listed any more either.
func (p *Pool) ForceLeave(name string, prune bool) error {
	if prune {
		return p.serf.RemoveFailedNodePrune(name)
	}
	return p.serf.RemoveFailedNode(name)
}

// Leave tells the others that this server will not return.
func (p *Pool) Leave() error { return p.serf.Leave() }

// Close stops gossip. Unless Leave came first, the others see a failure.
func (p *Pool) Close() error {
	err := p.serf.Shutdown()
	close(p.closed)
	p.running.Wait()
	return err
}
