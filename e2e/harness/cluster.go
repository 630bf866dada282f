package harness

import (
	"fmt"
	"slices"
	"testing"
)

// Cluster is servers and clients, each in a process of its own.
type Cluster struct {
	Servers, Clients []*Agent

	t testing.TB
}

// StartCluster starts agents that all have the given extra configuration, and waits until they are ready.
func StartCluster(t testing.TB, servers, clients int, config string) *Cluster {
	t.Helper()
	c := &Cluster{t: t}
	for range servers {
		c.Servers = append(c.Servers, New(t, Options{Server: true, Expect: servers, Config: config}))
	}
	for _, server := range c.Servers {
		for _, peer := range c.Servers {
			if peer != server {
				server.Join = append(server.Join, peer.SerfAddr)
			}
		}
		server.Launch()
	}
	for _, server := range c.Servers {
		server.WaitReady()
	}
	for range clients {
		c.AddClient(Options{Config: config})
	}
	return c
}

// AddClient starts a client. It joins all the servers, unless the options name others.
func (c *Cluster) AddClient(options Options) *Agent {
	c.t.Helper()
	options.Client = true
	if options.Join == nil {
		for _, server := range c.Servers {
			options.Join = append(options.Join, server.RPCAddr)
		}
	}
	client := Start(c.t, options)
	c.Clients = append(c.Clients, client)
	return client
}

// Leader waits until a running server names itself as the leader. None may be paused.
func (c *Cluster) Leader() (leader *Agent) {
	c.t.Helper()
	Eventually(c.t, "a server leads", func() error {
		i := slices.IndexFunc(c.Servers, func(server *Agent) bool {
			address, _ := server.API.Status().Leader() // one that is down does not lead
			return address == server.RPCAddr
		})
		if i < 0 {
			return fmt.Errorf("none of %d does", len(c.Servers))
		}
		leader = c.Servers[i]
		return nil
	})
	return leader
}
