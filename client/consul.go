package client

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/drover-sched/drover/client/consul"
	"github.com/drover-sched/drover/client/lifecycle"
	"github.com/drover-sched/drover/client/services"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/internal/pause"
)

const (
	// consulPeriod spaces looks at Consul itself, and at the services that it has.
	consulPeriod = 5 * time.Second
	// neighbourPatience is how long an allocation is believed to be live on another node before the servers are asked again.
	neighbourPatience = time.Minute
)

// ConsulConfig is how a client uses Consul.
type ConsulConfig struct {
	Agent *consul.Agent
	// Fingerprint says whether to look for Consul. If not, it is contacted only for allocations that need it.
	Fingerprint                       bool
	ServiceAuthMethod, TaskAuthMethod string
}

// consulKeeper keeps Consul in step with the client's allocations.
type consulKeeper struct {
	client    *Client
	catalogue *consul.Catalogue
	registrar *services.Registrar
	lookout   *consul.Lookout

	neighbours map[string]time.Time // when each was last seen to be live; only audit touches it
	refusals   chan refusal
}

type refusal struct {
	service services.Service
	cause   error
}

func newConsulKeeper(c *Client) *consulKeeper {
	const queuedRefusals = 256
	config, logger := c.config.Consul, c.config.Logger.Named("consul")
	logins := &consul.Logins{
		Agent: config.Agent, Dir: filepath.Join(c.config.StateDir, "consul-tokens"), Sign: c.signIdentity,
		ServiceMethod: config.ServiceAuthMethod, TaskMethod: config.TaskAuthMethod,
	}
	k := &consulKeeper{
		client: c, catalogue: &consul.Catalogue{Agent: config.Agent, Logins: logins},
		lookout:    &consul.Lookout{Agent: config.Agent, Path: filepath.Join(c.config.StateDir, "consul.json"), Logger: logger},
		neighbours: map[string]time.Time{}, refusals: make(chan refusal, queuedRefusals),
	}
	k.registrar = services.NewRegistrar(k.catalogue, logger)
	k.registrar.Batch = 1
	k.registrar.Refused = func(service services.Service, cause error) {
		select {
		case k.refusals <- refusal{service, cause}:
		default: // the registrar's warning must do
		}
	}
	return k
}

func (k *consulKeeper) probe() Probe {
	return Probe{Period: consulPeriod, Look: func(ctx context.Context) Finding {
		seen := k.lookout.Look(ctx)
		return Finding{Attributes: seen.Attributes, Links: seen.Links}
	}}
}

// start returns what ends the work. That is apart from the client's other
// work, so that allocations destroyed on the way out still leave Consul.
func (k *consulKeeper) start() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { k.registrar.Run(ctx) })
	running.Go(func() { k.keepAuditing(ctx) })
	running.Go(func() { k.passOnRefusals(ctx) })
	return func() {
		cancel()
		running.Wait()
		if k.client.config.Dev { // its state does not last, so nobody would do this later
			k.sweepTokens(context.Background())
		}
	}
}

func (k *consulKeeper) passOnRefusals(ctx context.Context) {
	for {
		select {
		case refused := <-k.refusals:
			if r, err := k.client.allocs.runner(refused.service.AllocID); err == nil {
				r.NoteRefusal(ctx, refused.service, refused.cause)
			}
		case <-ctx.Done():
			return
		}
	}
}

func (k *consulKeeper) keepAuditing(ctx context.Context) {
	for wait := time.Duration(0); pause.For(ctx, wait); wait = consulPeriod {
		if k.lookout.Found() || !k.registrar.Idle() {
			k.audit(ctx)
		}
		k.sweepTokens(ctx)
	}
}

// audit puts back what Consul has lost, and removes what no allocation wants.
func (k *consulKeeper) audit(ctx context.Context) {
	held, err := k.catalogue.Agent.Holdings(ctx)
	if err != nil {
		return // the probe says so
	}
	k.registrar.Mend(func(s services.Service) bool { return held.Has(&s.Consul.Definition) })

	ctx, cancel := context.WithTimeout(ctx, consulPeriod)
	defer cancel()
	maps.DeleteFunc(k.neighbours, func(_ string, seen time.Time) bool { return time.Since(seen) > neighbourPatience })
	for allocID, ids := range held.OfAllocs() {
		ids = slices.DeleteFunc(ids, func(id string) bool { return k.registrar.MayWant(allocID, id) })
		if len(ids) > 0 && k.answersFor(ctx, allocID) {
			for _, id := range ids {
				k.registrar.Evict(allocID, id)
			}
		}
	}
}

// answersFor reports whether the registrar knows all that an allocation wants.
// It does not for one that is live on another node, which may share the Consul agent.
func (k *consulKeeper) answersFor(ctx context.Context, allocID string) bool {
	if r, err := k.client.allocs.runner(allocID); err == nil {
		return r.Ask(ctx, lifecycle.Tick{}) == nil // once it has answered, it has said what it wants
	}
	if _, known := k.neighbours[allocID]; known {
		return false
	}
	reply, err := follow(ctx, k.client, op.GetAlloc, &op.AllocRequest{AllocID: allocID}, atOnce)
	if err != nil {
		return false
	}
	if alloc := reply.Alloc; alloc != nil && alloc.NodeID != k.client.Node().ID && !alloc.ClientStatus.Terminal() {
		k.neighbours[allocID] = time.Now()
		return false
	}
	return true
}

func (k *consulKeeper) sweepTokens(ctx context.Context) {
	err := k.catalogue.Logins.Sweep(ctx, func(allocID string) bool {
		r, err := k.client.allocs.runner(allocID)
		if err != nil {
			return false
		}
		select {
		case <-r.Ended():
			return false
		default:
			return true
		}
	})
	if err != nil && !consul.Absent(err) && ctx.Err() == nil {
		k.client.config.Logger.Debug("cannot log out of Consul; trying again later", "error", err)
	}
}
