package consul

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/drover-sched/drover/client/services"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

// lookPeriod spaces looks at the checks' states: a Consul agent has no blocking query for them.
const lookPeriod = 500 * time.Millisecond

// Catalogue is Consul as allocations use it. It implements services.Catalogue and services.Monitor.
type Catalogue struct {
	Agent  *Agent
	Logins *Logins

	mu   sync.Mutex // guards next
	next *look      // nil while nobody waits for one
}

// look is one reading of all checks.
type look struct {
	done   chan struct{}
	checks map[string]*api.AgentCheck // nil if Consul did not answer
}

// Register implements services.Catalogue.
func (c *Catalogue) Register(ctx context.Context, batch []services.Service) error {
	for _, service := range batch {
		err := c.as(ctx, service.Consul.Identity, func(token model.Credential) error {
			return c.Agent.register(ctx, token, &service.Consul.Definition)
		})
		if code := answerOf(err).Code; code != 0 && code != http.StatusTooManyRequests {
			return fmt.Errorf("%w: %w", services.ErrRefused, err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// Deregister implements services.Catalogue. It uses the agent's token, as the service's may be gone.
func (c *Catalogue) Deregister(ctx context.Context, service services.Service) error {
	return c.Agent.deregister(ctx, service.ID)
}

// Report implements services.Monitor.
func (c *Catalogue) Report(ctx context.Context, check *services.Followed, state services.State) error {
	return c.as(ctx, check.Identity, func(token model.Credential) error {
		return c.Agent.do(ctx, token, func(client *api.Client) error { return client.Agent().UpdateTTL(check.ID, state.Output, state.Status) })
	})
}

// as acts with the token of an identity, or for nil with the agent's.
func (c *Catalogue) as(ctx context.Context, identity *op.TaskIdentity, act func(model.Credential) error) error {
	if identity == nil {
		return act(c.Agent.Token())
	}
	_, err := c.Logins.use(ctx, *identity, act)
	return err
}

// Next implements services.Monitor. The state is always newer than the call.
func (c *Catalogue) Next(ctx context.Context, checkID string) services.State {
	next := c.nextLook()
	select {
	case <-next.done:
		if check := next.checks[checkID]; check != nil {
			return services.State{Status: check.Status, Output: check.Output}
		}
	case <-ctx.Done():
	}
	return services.State{}
}

func (c *Catalogue) nextLook() *look {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.next == nil {
		c.next = &look{done: make(chan struct{})}
		time.AfterFunc(lookPeriod, c.look)
	}
	return c.next
}

func (c *Catalogue) look() {
	c.mu.Lock()
	this := c.next
	c.next = nil
	c.mu.Unlock()
	defer close(this.done)
	// Without an answer all states are unknown. The node's fingerprint logs the cause.
	this.checks, _ = call(context.Background(), c.Agent, c.Agent.Token(), func(client *api.Client) (map[string]*api.AgentCheck, error) {
		return client.Agent().Checks()
	})
}
