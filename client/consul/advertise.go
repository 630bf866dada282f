package consul

import (
	"context"
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/consul/api"
	"github.com/hashicorp/go-hclog"

	"github.com/drover-sched/drover/client/services"
	"github.com/drover-sched/drover/internal/pause"
)

const (
	advertisePeriod = 5 * time.Second
	// withdrawTimeout is as long as Consul can hold up the agent's stop.
	withdrawTimeout = 2 * time.Second
)

// Endpoint is one of a Nomad agent's own ports.
type Endpoint struct {
	// Role is "server" or "client".
	Role, Service string
	// Tags begin with the port's name.
	Tags []string
	// Address is the advertised host and port.
	Address string
	// Check is nil if Consul cannot make one.
	Check *api.AgentServiceCheck
}

func (e Endpoint) idPrefix() string { return "_nomad-" + e.Role + "-" }

// definition has an ID that depends on the address alone, so a change of tags replaces the service.
func (e Endpoint) definition() *api.AgentServiceRegistration {
	host, port, _ := net.SplitHostPort(e.Address) // the agent has resolved it
	sum := sha256.Sum256([]byte(e.Address))
	d := &api.AgentServiceRegistration{
		ID:   e.idPrefix() + strings.ToLower(base32.StdEncoding.EncodeToString(sum[:20])),
		Name: e.Service, Tags: e.Tags, Address: host, Meta: services.ConsulMeta(),
	}
	d.Port, _ = strconv.Atoi(port)
	if e.Check != nil {
		services.AddCheck(d, *e.Check, "")
	}
	return d
}

// Advertise keeps the endpoints registered until ctx ends, and then removes them.
func (a *Agent) Advertise(ctx context.Context, endpoints []Endpoint, logger hclog.Logger) {
	reached, warned := false, false
	for wait := time.Duration(0); pause.For(ctx, wait); wait = advertisePeriod {
		held, err := a.Holdings(ctx)
		if err == nil {
			reached, err = true, a.advertise(ctx, endpoints, held)
		}
		failed := err != nil && !Absent(err) && ctx.Err() == nil
		if failed && !warned {
			logger.Warn("cannot advertise this agent in Consul; still trying", "error", err)
		}
		warned = failed
	}
	if !reached {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), withdrawTimeout)
	defer cancel()
	for _, endpoint := range endpoints {
		if err := a.deregister(ctx, endpoint.definition().ID); err != nil {
			logger.Warn("cannot remove this agent's services from Consul", "error", err)
			return
		}
	}
}

func (a *Agent) advertise(ctx context.Context, endpoints []Endpoint, held Holdings) error {
	for _, endpoint := range endpoints {
		want := endpoint.definition()
		if held.Has(want) {
			continue
		}
		for id, old := range held.services { // a Nomad that had this port names it otherwise
			if id != want.ID && strings.HasPrefix(id, endpoint.idPrefix()) && old.Address == want.Address && old.Port == want.Port {
				if err := a.deregister(ctx, id); err != nil {
					return err
				}
			}
		}
		if err := a.register(ctx, a.Token(), want); err != nil {
			return fmt.Errorf("service %q: %w", want.Name, err)
		}
	}
	return nil
}
