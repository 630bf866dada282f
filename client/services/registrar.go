package services

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/sync/errgroup"
)

const (
	registerBatch = 256
	parallelCalls = 32
	callTimeout   = 10 * time.Second
	minRetry      = 100 * time.Millisecond
	maxRetry      = 5 * time.Second
)

// ErrRefused is wrapped by a Catalogue's error that waiting is unlikely to cure.
var ErrRefused = errors.New("the catalogue refuses it")

// Catalogue is where services are registered. Both calls are safe to repeat.
type Catalogue interface {
	Register(ctx context.Context, services []Service) error
	Deregister(ctx context.Context, service Service) error
}

// Registrar keeps a catalogue in step with what a client's allocations want. Its methods are safe for concurrent use.
type Registrar struct {
	// Batch is how many services are registered in one call, and so fail together. Refused is
	// told once of each that meets ErrRefused, and must not block. Both may be set before Run.
	Batch   int
	Refused func(Service, error)

	catalogue Catalogue
	logger    hclog.Logger
	wake      chan struct{}

	mu     sync.Mutex                   // guards the rest
	allocs map[string]map[string]*entry // by allocation, and by the service's ID
	unsent map[*entry]struct{}
	tried  chan struct{} // closed after the next pass, and for good when Run has returned
}

// entry is never changed to want something else, so a pass can tell by its address whether it has been overtaken.
type entry struct {
	Service
	// last says that nothing wants the entry any more, once it is out of the catalogue.
	last    bool
	refused bool
}

// NewRegistrar returns a Registrar that sends nothing until Run.
func NewRegistrar(catalogue Catalogue, logger hclog.Logger) *Registrar {
	return &Registrar{
		Batch: registerBatch, Refused: func(Service, error) {},
		catalogue: catalogue, logger: logger, wake: make(chan struct{}, 1),
		allocs: map[string]map[string]*entry{}, unsent: map[*entry]struct{}{}, tried: make(chan struct{}),
	}
}

// Want replaces an allocation's services, and never waits. The channel is closed
// once the catalogue has taken the change, or has failed to: it is then tried again.
func (r *Registrar) Want(allocID string, services []Service) <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(services)+len(r.allocs[allocID]) == 0 { // a catalogue that is slow holds up only those that use it
		nothing := make(chan struct{})
		close(nothing)
		return nothing
	}
	for id, e := range r.allocs[allocID] {
		_, unsent := r.unsent[e]
		switch {
		case e.last || slices.ContainsFunc(services, func(s Service) bool { return s.ID == id }):
		case e.Presence == Absent && !unsent:
			r.forget(e)
		default:
			r.put(&entry{Service: Service{ServiceRegistration: e.ServiceRegistration, Presence: Absent}, last: true})
		}
	}
	for _, s := range services {
		if e, ok := r.allocs[allocID][s.ID]; !ok || e.last || !reflect.DeepEqual(e.Service, s) {
			r.put(&entry{Service: s})
		}
	}
	r.wakeUp()
	return r.tried
}

// Resync has everything sent again, for a catalogue that may have lost or revived some of it.
func (r *Registrar) Resync() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, entries := range r.allocs {
		for _, e := range entries {
			r.put(new(*e))
		}
	}
	r.wakeUp()
}

func (r *Registrar) wakeUp() {
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

// put needs mu.
func (r *Registrar) put(e *entry) {
	if r.allocs[e.AllocID] == nil {
		r.allocs[e.AllocID] = map[string]*entry{}
	}
	delete(r.unsent, r.allocs[e.AllocID][e.ID])
	r.allocs[e.AllocID][e.ID] = e
	if e.Presence != AsItIs {
		r.unsent[e] = struct{}{}
	}
}

// forget needs mu.
func (r *Registrar) forget(e *entry) {
	if delete(r.allocs[e.AllocID], e.ID); len(r.allocs[e.AllocID]) == 0 {
		delete(r.allocs, e.AllocID)
	}
}

// Run sends changes as they come, until ctx ends. It leaves the catalogue as it is: tasks outlive the agent.
func (r *Registrar) Run(ctx context.Context) {
	defer func() { close(r.tried) }() // only this goroutine replaces it
	var retry <-chan time.Time
	for pause := minRetry; ; {
		select {
		case <-r.wake:
		case <-retry:
		case <-ctx.Done():
			return
		}
		err := r.pass(ctx)
		if err == nil {
			retry, pause = nil, minRetry
			continue
		}
		if next := min(2*pause, maxRetry); next == maxRetry && pause < maxRetry {
			r.logger.Warn("cannot bring service registrations up to date; still trying", "error", err)
		}
		retry, pause = time.After(pause), min(2*pause, maxRetry)
	}
}

// pass sends whatever gathered during the previous one.
func (r *Registrar) pass(ctx context.Context) error {
	byPresence := map[Presence][]*entry{}
	r.mu.Lock()
	for e := range r.unsent {
		byPresence[e.Presence] = append(byPresence[e.Presence], e)
	}
	defer close(r.tried)
	r.tried = make(chan struct{})
	r.mu.Unlock()

	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var calls errgroup.Group
	calls.SetLimit(parallelCalls)
	for batch := range slices.Chunk(byPresence[Present], r.Batch) {
		services := make([]Service, len(batch))
		for i, e := range batch {
			services[i] = e.Service
		}
		calls.Go(func() error { return r.settle(r.catalogue.Register(ctx, services), batch...) })
	}
	for _, e := range byPresence[Absent] {
		calls.Go(func() error { return r.settle(r.catalogue.Deregister(ctx, e.Service), e) })
	}
	return calls.Wait()
}

// settle notes that the entries were sent, unless that failed.
func (r *Registrar) settle(err error, entries ...*entry) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, e := range entries {
		if errors.Is(err, ErrRefused) && !e.refused {
			e.refused = true
			r.Refused(e.Service, err)
		}
		if err != nil {
			continue
		}
		if _, current := r.unsent[e]; current && e.last {
			r.forget(e)
		}
		delete(r.unsent, e)
	}
	if errors.Is(err, ErrRefused) { // the cause may quote a task's secrets, and so is not for the log
		return fmt.Errorf("a service of allocation %s, whose events say more: %w", entries[0].AllocID, ErrRefused)
	}
	return err
}
