package consul

import (
	"cmp"
	"context"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/hashicorp/consul/api"
	"github.com/hashicorp/go-hclog"

	"github.com/drover-sched/drover/internal/pause"
)

const (
	// searchPause is the first between searches, and between looks at whether one is needed. It grows to maxSearchPause.
	searchPause    = time.Second
	maxSearchPause = 8 * time.Second
	// maxDatacenters bounds how many of Consul's datacenters are searched, nearest first.
	maxDatacenters = 8
)

// Search is a standing search for Nomad's servers.
type Search struct {
	// Service is the name under which they advertise themselves, and Tag that of the port.
	Service, Tag string
	// Needed reports whether the agent is without servers now.
	Needed func() bool
	// Found is given hosts and ports, in order. They may be of any region.
	Found  func(ctx context.Context, addresses []string)
	Logger hclog.Logger
}

// Discover searches whenever that is needed, until ctx ends. An agent that finds its servers at once never asks Consul.
func (a *Agent) Discover(ctx context.Context, s Search) {
	var last []string
	for wait, warned := searchPause, false; pause.For(ctx, wait); {
		if !s.Needed() {
			wait, warned = searchPause, false
			continue
		}
		wait = min(wait+wait/2, maxSearchPause)
		found, err := a.find(ctx, s.Service, s.Tag)
		if err != nil && !warned && !Absent(err) && ctx.Err() == nil {
			s.Logger.Warn("cannot look for servers in Consul; still trying", "error", err)
			warned = true
		}
		if len(found) == 0 {
			continue
		}
		if !slices.Equal(found, last) {
			s.Logger.Info("found servers in Consul", "addresses", found)
		}
		last = found
		s.Found(ctx, found)
	}
}

// find returns what it can, even with an error. It ignores health: a server that has no leader fails a check.
func (a *Agent) find(ctx context.Context, service, tag string) (addresses []string, _ error) {
	datacenters, err := call(ctx, a, a.Token(), func(client *api.Client) ([]string, error) { return client.Catalog().Datacenters() })
	for _, datacenter := range datacenters[:min(len(datacenters), maxDatacenters)] {
		instances, failure := call(ctx, a, a.Token(), func(client *api.Client) ([]*api.CatalogService, error) {
			instances, _, err := client.Catalog().Service(service, tag, &api.QueryOptions{Datacenter: datacenter, AllowStale: true})
			return instances, err
		})
		err = cmp.Or(err, failure)
		for _, instance := range instances {
			addresses = append(addresses, net.JoinHostPort(cmp.Or(instance.ServiceAddress, instance.Address), strconv.Itoa(instance.ServicePort)))
		}
	}
	slices.Sort(addresses)
	return slices.Compact(addresses), err
}
