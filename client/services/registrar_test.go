package services

import (
	"context"
	"errors"
	"maps"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/model"
)

// slowCatalogue takes a second over each call.
type slowCatalogue struct {
	mu    sync.Mutex
	ports map[string]int // by ID
	down  bool
	calls int
}

func (c *slowCatalogue) call(change func()) error {
	time.Sleep(time.Second)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.calls++; c.down {
		return errors.New("down")
	}
	change()
	return nil
}

func (c *slowCatalogue) Register(_ context.Context, services []Service) error {
	return c.call(func() {
		for _, s := range services {
			c.ports[s.ID] = s.Port
		}
	})
}

func (c *slowCatalogue) Deregister(_ context.Context, s Service) error {
	return c.call(func() { delete(c.ports, s.ID) })
}

// settled returns the catalogue once all retries have had their time.
func (c *slowCatalogue) settled() map[string]int {
	time.Sleep(time.Minute)
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.ports)
}

func (c *slowCatalogue) with(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
}

func instance(id string, port int, presence Presence) Service {
	return Service{ServiceRegistration: model.ServiceRegistration{AllocID: "a", ID: id, Port: port}, Presence: presence}
}

func withRegistrar(t *testing.T, test func(*testing.T, *Registrar, *slowCatalogue)) {
	synctest.Test(t, func(t *testing.T) {
		c := &slowCatalogue{ports: map[string]int{}}
		r := NewRegistrar(c, hclog.NewNullLogger())
		done := make(chan struct{})
		go func() { defer close(done); r.Run(t.Context()) }()
		t.Cleanup(func() { <-done })
		test(t, r, c)
	})
}

func TestTheNewestWishOvertakesACallUnderWay(t *testing.T) {
	withRegistrar(t, func(t *testing.T, r *Registrar, c *slowCatalogue) {
		r.Want("a", []Service{instance("web", 1, Present), instance("old", 1, Present)})
		synctest.Wait()
		<-r.Want("a", []Service{instance("web", 2, Present)})
		must.Eq(t, map[string]int{"web": 2}, c.ports)

		r.Want("a", nil)
		synctest.Wait()
		<-r.Want("a", []Service{instance("web", 2, Present)})
		must.Eq(t, map[string]int{"web": 2}, c.ports)

		calls := c.calls
		<-r.Want("a", []Service{instance("web", 2, Present)})
		must.Eq(t, calls, c.calls)
		<-r.Want("a", nil)
		must.MapEmpty(t, c.ports)
		must.MapEmpty(t, r.allocs)
	})
}

func TestAnOutageDelaysChangesAndHoldsNobodyUp(t *testing.T) {
	withRegistrar(t, func(t *testing.T, r *Registrar, c *slowCatalogue) {
		<-r.Want("a", []Service{instance("old", 1, Present)})
		c.with(func() { c.down = true })
		<-r.Want("a", []Service{instance("old", 1, Absent)})
		<-r.Want("a", []Service{instance("new", 1, Present)})
		must.Eq(t, map[string]int{"old": 1}, c.settled())
		c.with(func() { c.down = false })
		must.Eq(t, map[string]int{"new": 1}, c.settled())
	})
}

func TestAResyncUndoesARewind(t *testing.T) {
	withRegistrar(t, func(t *testing.T, r *Registrar, c *slowCatalogue) {
		<-r.Want("a", []Service{instance("up", 1, Present), instance("down", 1, Absent), instance("unsure", 1, AsItIs)})
		c.with(func() { c.ports = map[string]int{"down": 1, "unsure": 7} })
		r.Resync()
		must.Eq(t, map[string]int{"up": 1, "unsure": 7}, c.settled())
		r.Want("a", nil)
		must.MapEmpty(t, c.settled())
	})
}
