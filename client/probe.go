package client

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/pause"
)

const (
	// probeTimeout bounds one look at a program beside the agent, the one before the node registers included.
	probeTimeout = 2 * time.Second
	driverPeriod = 5 * time.Second
)

// Probe keeps a part of the node's description true, where that depends on something that comes and goes.
type Probe struct {
	Period time.Duration
	// Look returns what is so now. It must return soon after ctx ends.
	Look func(ctx context.Context) Finding
}

// Finding is a Probe's part of the node. It replaces the Probe's last one whole.
type Finding struct {
	Attributes   map[string]string
	Links        map[string]string
	Drivers      map[string]*model.DriverInfo
	NetworkModes []string
}

func driverProbe(d driver.Driver) Probe {
	return Probe{Period: driverPeriod, Look: func(ctx context.Context) Finding {
		name, found := d.Traits().Name, d.Fingerprint(ctx)
		attributes := merged(found.Attributes, nil)
		if found.Detected { // constraints compare it with "1", whatever the driver itself reports
			attributes["driver."+name] = "1"
		}
		return Finding{Attributes: attributes, Drivers: map[string]*model.DriverInfo{name: {
			Attributes: found.Attributes, Detected: found.Detected, Healthy: found.Healthy, HealthDescription: found.Description,
		}}}
	}}
}

func (p Probe) look(ctx context.Context) Finding {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	return p.Look(ctx)
}

// lookAll gives the node each probe's first finding, and returns the work of keeping them true.
func (c *Client) lookAll(probes []Probe) (follow func(context.Context)) {
	findings := make([]Finding, len(probes))
	var looking sync.WaitGroup
	for i, probe := range probes {
		looking.Go(func() { findings[i] = probe.look(context.Background()) })
	}
	looking.Wait()
	for _, found := range findings {
		found.replace(Finding{}, c.node, time.Now())
	}
	return func(ctx context.Context) {
		for i, probe := range probes {
			c.running.Go(func() { c.keepLooking(ctx, probe, findings[i]) })
		}
	}
}

func (c *Client) keepLooking(ctx context.Context, probe Probe, last Finding) {
	for pause.For(ctx, probe.Period) {
		if found := probe.look(ctx); ctx.Err() == nil && !reflect.DeepEqual(found, last) {
			c.changeNode(func(node *model.Node) { found.replace(last, node, time.Now()) })
			last = found
		}
	}
}

// replace gives node new maps, and leaves its old ones as they are.
func (f Finding) replace(last Finding, node *model.Node, now time.Time) {
	node.Attributes = exchanged(node.Attributes, last.Attributes, f.Attributes)
	node.Links = exchanged(node.Links, last.Links, f.Links)
	node.Drivers = exchanged(node.Drivers, last.Drivers, f.Drivers)
	if !slices.Equal(last.NetworkModes, f.NetworkModes) {
		node.NodeResources = withModes(node.NodeResources, last.NetworkModes, f.NetworkModes)
	}
	for name, info := range f.Drivers {
		dated := *info
		dated.UpdateTime = now
		node.Drivers[name] = &dated
	}
}

func exchanged[V any](all, out, in map[string]V) map[string]V {
	all = merged(all, nil)
	for key := range out {
		delete(all, key)
	}
	maps.Copy(all, in)
	return all
}
