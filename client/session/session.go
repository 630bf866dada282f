// Package session keeps a client in touch with the servers. One Session owns
// registration, heartbeats, the watch on the node's allocations, and status reports.
//
// It works in rounds. A round takes the first server to answer, registers,
// and reads the leader's whole list of allocations; then it heartbeats, watches
// and reports on that one connection. Any failure ends the round, so there is a
// single way to recover, and the first start takes it too.
package session

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/drover-sched/drover/internal/chance"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

const (
	callTimeout = 5 * time.Second  // for a dial, a registration or a heartbeat
	bulkTimeout = 10 * time.Second // for other calls, on top of any wait that they ask for
	// A report queues behind those of the whole fleet. Giving up would only add a resync to the
	// queue, and a server that has gone silent is noticed by the heartbeats.
	reportTimeout = time.Minute
	watchWait     = time.Minute
	minRetry      = 20 * time.Millisecond
	maxRetry      = 5 * time.Second
	steadyRound   = time.Second // a round that lasted this long ended an outage
	startupGrace  = time.Second // a first failure this early is not worth a log line
)

// Conn is a connection to one server.
type Conn interface {
	op.Caller
	// Done is closed when the connection has ended.
	Done() <-chan struct{}
	Close() error
}

// Host is the client, as its session sees it. Assign and CutOff are never
// called concurrently, and must not wait for a task.
type Host interface {
	// Assign hands over news of the node's allocations.
	Assign(Assignment)
	// CutOff says that the servers are out of reach until the next Assign.
	CutOff(lastHeartbeat time.Time)
	// Remember stores what the next Session starts from. Unless it is urgent, it may wait for another write.
	Remember(memory Memory, urgent bool)
}

// Assignment is the difference between what the servers list and what the host was told before.
type Assignment struct {
	// Listed has the ID of every allocation that the servers list. It is valid only during the call.
	Listed map[string]uint64
	// Changed are new or different.
	Changed []*model.Allocation
	// Dropped are to be stopped, before any new one starts, and then removed.
	Dropped []string
}

// Config is what a Session starts from.
type Config struct {
	Region     string
	Node       *model.Node // with its ID and secret
	IntroToken model.Credential
	// Servers are tried for ever, whatever the servers advertise.
	Servers []string
	// Preferred, if it is one of them, is tried before the others.
	Preferred string
	Dial      func(ctx context.Context, addr string) (Conn, error)
	Host      Host
	Memory    Memory
	// Held has the AllocModifyIndex of each allocation that the host has.
	Held map[string]uint64
	// Resynced, if set, is called when the servers may have lost what the node told
	// them: in each new round, and when a heartbeat brings the node back. It must not block.
	Resynced func()
	Logger   hclog.Logger
}

// Stats describe a session at one moment.
type Stats struct {
	// Synced says that a server answers, and that its list of allocations was adopted.
	Synced        bool
	LastHeartbeat time.Time
	HeartbeatTTL  time.Duration
	Eligibility   model.Eligibility // as of that heartbeat
}

// Session is a client's tie to the servers. Its methods are safe for concurrent use.
type Session struct {
	config    Config
	servers   *serverList
	outbox    *outbox
	held      map[string]uint64 // owned by the current round's watch
	fetchSize int               // of the next batch of allocations; owned likewise
	retry     wakeup            // cuts the pause between rounds short

	renewalAsked atomic.Bool // until a new identity has come
	renewal      wakeup      // brings the heartbeat that asks for it forward

	node        atomic.Pointer[model.Node] // nil while config.Node is the latest description
	redescribed wakeup

	mu      sync.Mutex // guards the rest
	memory  Memory
	stats   Stats
	inUse   contact       // zero between rounds
	dialled chan struct{} // closed when inUse is next set

	identified chan struct{} // closed when an identity next comes
}

// New returns a session that does nothing until Run.
func New(config Config) *Session {
	if config.Resynced == nil {
		config.Resynced = func() {}
	}
	held := map[string]uint64{}
	maps.Copy(held, config.Held)
	return &Session{
		config:    config,
		servers:   &serverList{configured: config.Servers, preferred: config.Preferred, advertised: config.Memory.Servers},
		outbox:    newOutbox(),
		held:      held,
		fetchSize: fetchBatch,
		retry:     newWakeup(),
		memory:    config.Memory,
		dialled:   make(chan struct{}),

		renewal: newWakeup(),

		redescribed: newWakeup(),

		identified: make(chan struct{}),
	}
}

// Run keeps the session going until ctx ends.
func (s *Session) Run(ctx context.Context) {
	out := outage{began: time.Now(), quietUntil: time.Now().Add(startupGrace)}
	for {
		passBegan := time.Now()
		for untried := s.servers.inTurn(); len(untried) > 0; {
			r := &round{Session: s, lostBy: out.cause, beat: newWakeup(), leaderSpoke: newWakeup()}
			r.contact, untried = s.reach(ctx, untried)
			err := r.run(ctx)
			if ctx.Err() != nil {
				return
			}
			if errors.Is(err, errRestored) { // which is no fault of this server
				s.servers.worked(r.addr)
			} else {
				s.servers.failed(r.addr)
			}
			if r.heard {
				s.config.Host.CutOff(s.Stats().LastHeartbeat)
			}
			if !r.syncedAt.IsZero() {
				out = outage{began: out.began}
				if time.Since(r.syncedAt) >= steadyRound {
					out.began, untried = time.Now(), nil // the servers have since said where they are
				}
			}
			if out.cause == nil && time.Now().After(out.quietUntil) {
				out.cause = err
				s.config.Logger.Warn("out of touch with the servers; tasks keep running", "server", r.addr, "cause", err)
			}
		}
		select {
		case <-time.After(retryPause(time.Since(out.began)) - time.Since(passBegan)):
		case <-s.retry:
		case <-ctx.Done():
			return
		}
	}
}

// outage is a time without a steady round.
type outage struct {
	began      time.Time
	quietUntil time.Time
	cause      error // nil until it has been logged
}

// retryPause grows with the outage, so that being late adds at most a tenth to it.
func retryPause(outage time.Duration) time.Duration {
	pause := min(max(outage/10, minRetry), maxRetry)
	return pause - chance.Below(pause/2)
}

// Stats returns how the session stands.
func (s *Session) Stats() Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stats
}

// Conn returns the connection to the current server, waiting for one until ctx ends.
func (s *Session) Conn(ctx context.Context) (Conn, error) {
	current, err := s.current(ctx)
	return current.server, err
}

func (s *Session) current(ctx context.Context) (contact, error) {
	for {
		s.mu.Lock()
		inUse, dialled := s.inUse, s.dialled
		s.mu.Unlock()
		if inUse.server != nil {
			return inUse, nil
		}
		s.retry.send()
		select {
		case <-dialled:
		case <-ctx.Done():
			return contact{}, op.ErrNoServers
		}
	}
}

func (s *Session) use(c contact) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.inUse, s.stats.Synced = c, false
	if c.server != nil {
		close(s.dialled)
		s.dialled = make(chan struct{})
	}
}

var errConnClosed = errors.New("the connection closed")

// round is a session's time with one server.
type round struct {
	*Session
	contact
	lostBy   error             // what began the outage that this round may end
	heard    bool              // a heartbeat was answered
	listed   map[string]uint64 // the latest list
	index    uint64            // and its index
	restored uint64            // the RestoreIndex at the resync
	syncedAt time.Time
	beat     wakeup // asks for a heartbeat now

	// A registration that was held up on an earlier connection can replace this round's. The heartbeats own these.
	described    uint32 // the servers' checksum of the latest registration
	misdescribed bool   // the latest heartbeat found another

	leaderIndex atomic.Uint64 // of the list, according to the latest heartbeat
	leaderSpoke wakeup        // follows each store to it
}

// run returns why the round ended.
func (r *round) run(ctx context.Context) error {
	if r.err != nil {
		return r.err
	}
	defer r.server.Close()
	r.use(r.contact)
	defer r.use(contact{})

	if err := r.register(ctx); err != nil {
		return fmt.Errorf("registering: %w", err)
	}
	// Servers refuse the reports of a node that they hold to be down, so this comes first.
	if err := r.heartbeat(ctx); err != nil {
		return err
	}
	r.heard = true

	ctx, end := context.WithCancelCause(ctx)
	var loops sync.WaitGroup
	defer loops.Wait()
	loops.Go(func() { end(r.keepBeating(ctx)) })
	loops.Go(func() {
		if err := r.resync(ctx); err != nil {
			end(err)
			return
		}
		loops.Go(func() { end(r.keepReporting(ctx)) })
		end(r.keepWatching(ctx))
	})
	select {
	case <-r.server.Done():
		end(errConnClosed)
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

// call performs an operation as the node, within a time limit.
func call[Req op.Request, Reply any](ctx context.Context, r *round, limit time.Duration, o op.Op[Req, Reply], req Req) (*Reply, error) {
	return callAs(ctx, r, r.credential(), limit, o, req)
}

func callAs[Req op.Request, Reply any](ctx context.Context, r *round, token model.Credential, limit time.Duration, o op.Op[Req, Reply], req Req) (*Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	req.Head().Region, req.Head().AuthToken = r.config.Region, token
	return o.Call(ctx, r.server, req)
}

// wakeup carries no data, so a doubled one is harmless.
type wakeup chan struct{}

func newWakeup() wakeup { return make(wakeup, 1) }

func (w wakeup) send() {
	select {
	case w <- struct{}{}:
	default:
	}
}
