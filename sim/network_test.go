package sim

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/drover-sched/drover/client/session"
	"github.com/drover-sched/drover/internal/msgpack"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/internal/pause"
	"github.com/drover-sched/drover/internal/wire"
)

const (
	latency = 20 * time.Millisecond
	// maxDelay is longer than a heartbeat's deadline, so a message can arrive after its sender has moved on.
	maxDelay = 7 * time.Second
	// pingTime is the period of a real connection's pings, and also their deadline.
	pingTime = 5 * time.Second
)

var errReset = errors.New("connection reset")

// weather is how a link treats messages.
type weather string

const (
	fair    weather = "fair"
	slow    weather = "slow"    // some are delayed
	lossy   weather = "lossy"   // some are dropped
	echoing weather = "echoing" // some requests arrive again later
	cut     weather = "cut"     // all are dropped
)

// link is the network between the server and one machine, or the users.
type link struct {
	w       *world
	name    string
	weather atomic.Pointer[weather]
}

func (l *link) set(to weather) {
	l.w.tell("link to %s is %s", l.name, to)
	l.weather.Store(&to)
}

func (l *link) is(kind weather) bool { return *cmp.Or(l.weather.Load(), new(fair)) == kind }

// fate returns how long a message takes, and whether it is lost instead.
func (l *link) fate(dice *rand.Rand) (_ time.Duration, lost bool) {
	unlucky := dice.IntN(4) == 0
	if unlucky && l.is(slow) {
		return upTo(dice, maxDelay), false
	}
	return upTo(dice, latency), l.is(cut) || unlucky && l.is(lossy)
}

// dial opens a connection, which ends with the server or with the caller's process.
func (l *link) dial(ctx, process context.Context) (session.Conn, error) {
	if l.is(cut) {
		<-ctx.Done()
	}
	to := l.w.server.current.Load()
	if ctx.Err() != nil || process.Err() != nil || to == nil {
		return nil, wire.ErrNotSent
	}
	c := &conn{link: l, from: process, to: to}
	c.open, c.close = context.WithCancel(process)
	c.forget = context.AfterFunc(to.alive, c.close)
	return c, nil
}

// conn carries each call as a request and a reply, in the wire's encoding.
type conn struct {
	*link
	from   context.Context
	to     *serverProcess
	open   context.Context
	close  context.CancelFunc
	forget func() bool
	silent atomic.Bool
}

func (c *conn) Done() <-chan struct{} { return c.open.Done() }

func (c *conn) Close() error {
	c.close()
	c.forget()
	return nil
}

func (c *conn) Open(context.Context, *op.Decl, op.Request) (io.ReadWriteCloser, error) {
	return nil, errors.New("the simulated network carries no streams")
}

type answer struct {
	body []byte
	err  error
}

func (c *conn) Call(ctx context.Context, d *op.Decl, req op.Request, reply any) error {
	body, err := msgpack.Marshal(req)
	if err != nil {
		return err
	}
	if c.from.Err() != nil || c.open.Err() != nil { // the driver may learn of a crash before open does
		return wire.ErrNotSent
	}
	awaited, hangUp := context.WithCancel(c.open)
	defer hangUp()
	answers, dice := make(chan answer, 1), c.w.dice(c.name, d.Name)
	c.w.inFlight.Go(func() {
		if !c.carry(dice) {
			return
		}
		if c.is(echoing) && dice.IntN(2) == 0 {
			after := upTo(dice, maxDelay)
			c.w.inFlight.Go(func() {
				if pause.For(c.to.alive, after) {
					c.w.tell("%s from %s arrives again", d.Name, c.name)
					c.deliver(awaited, d, body)
				}
			})
		}
		if a := c.deliver(awaited, d, body); awaited.Err() == nil && c.carry(dice) {
			answers <- a
		}
	})
	select {
	case a := <-answers:
		if a.err != nil {
			return op.RemoteError(a.err.Error())
		}
		return msgpack.Unmarshal(a.body, reply)
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-c.open.Done():
		return errReset
	}
}

// carry takes a message across. As with TCP, nothing gets through after a loss, and a ping then ends the connection.
func (c *conn) carry(dice *rand.Rand) bool {
	delay, lost := c.fate(dice)
	if !lost && !c.silent.Load() {
		return pause.For(c.to.alive, delay)
	}
	c.silent.Store(true)
	pause.For(c.open, pingTime+upTo(dice, pingTime))
	c.close()
	return false
}

// deliver has the server answer. As on the wire, only a blocking query ends when its caller hangs up.
func (c *conn) deliver(awaited context.Context, d *op.Decl, body []byte) (a answer) {
	ctx, req, reply := c.to.alive, d.NewRequest(), d.NewReply()
	if a.err = msgpack.Unmarshal(body, req); a.err != nil {
		return a
	}
	if query, ok := req.(op.Query); ok && query.Options().Wait() > 0 {
		ctx = awaited
	}
	c.w.auditor.arriving(req)
	if a.err = c.to.Call(ctx, d, req, reply); a.err == nil {
		a.body, a.err = msgpack.Marshal(reply)
	}
	return a
}
