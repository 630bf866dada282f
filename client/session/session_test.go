package session

import (
	"context"
	"errors"
	"maps"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

// cluster is a fake server, and the host of the session that talks to it.
type cluster struct {
	op.Mux
	session *Session

	mu       sync.Mutex
	addr     string // where it listens
	silent   bool
	index    uint64
	restored uint64
	lagging  bool          // it answers no watch
	perAlloc time.Duration // to fetch it
	voids    []string      // advertised too, and swallow every dial
	known    bool          // the node is registered
	checksum uint32        // of the node; its own is 1
	posts    int           // registrations
	partial  bool          // it sends only the changes to a list, if asked to
	wholes   int           // lists sent whole
	listed   map[string]uint64
	statuses map[string]model.ClientStatus
	events   int
	held     map[string]uint64 // by the host
	cutOff   bool
}

// Call takes its time over allocations, as a slow link would.
func (c *cluster) Call(ctx context.Context, d *op.Decl, req op.Request, reply any) error {
	var transfer time.Duration
	if fetch, ok := req.(*op.AllocsRequest); ok {
		c.with(func() { transfer = c.perAlloc * time.Duration(len(fetch.AllocIDs)) })
	}
	if transfer > 0 {
		select {
		case <-time.After(transfer):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return c.Mux.Call(ctx, d, req, reply)
}

func (c *cluster) Done() <-chan struct{} { return nil }
func (c *cluster) Close() error          { return nil }
func (c *cluster) Remember(Memory, bool) {}
func (c *cluster) CutOff(time.Time)      { c.with(func() { c.cutOff = true }) }

func (c *cluster) Assign(news Assignment) {
	c.with(func() {
		c.cutOff = false
		for _, id := range news.Dropped {
			delete(c.held, id)
		}
		for _, alloc := range news.Changed {
			c.held[alloc.ID] = alloc.AllocModifyIndex
		}
	})
}

func (c *cluster) with(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f()
}

func serve[Req op.Request, Reply any](c *cluster, o op.Op[Req, Reply], answer func(Req) *Reply) {
	op.Handle(&c.Mux, o, func(ctx context.Context, req Req) (*Reply, error) {
		c.mu.Lock()
		defer c.mu.Unlock()
		query, blocks := op.Request(req).(op.Query)
		for began := time.Now(); c.silent || blocks && c.lagging && query.Options().AllowStale ||
			blocks && c.index <= query.Options().MinQueryIndex && time.Since(began) < query.Options().Wait(); {
			if ctx.Err() != nil {
				return nil, ctx.Err()
			}
			c.mu.Unlock()
			time.Sleep(100 * time.Millisecond)
			c.mu.Lock()
		}
		if !c.known && req.Head().AuthToken != "" {
			return nil, op.RemoteError("Permission denied")
		}
		return answer(req), nil
	})
}

// start returns a cluster that has placed "a" at index 100, and heard that it runs.
func start(t *testing.T) *cluster {
	c := &cluster{addr: "configured", index: 100, listed: map[string]uint64{"a": 100}, statuses: map[string]model.ClientStatus{}, held: map[string]uint64{}}
	serve(c, op.Ping, func(*op.QueryOptions) *op.Empty { return &op.Empty{} })
	serve(c, op.RegisterNode, func(*op.NodeRegisterRequest) *op.NodeUpdateReply {
		c.known, c.checksum = true, 1
		c.posts++
		c.index++
		return &op.NodeUpdateReply{QueryMeta: op.QueryMeta{Index: c.index}, SignedIdentity: new(model.Credential("jwt")), Description: c.checksum}
	})
	serve(c, op.Heartbeat, func(*op.HeartbeatRequest) *op.NodeUpdateReply {
		reply := &op.NodeUpdateReply{HeartbeatTTL: 10 * time.Second, AllocsIndex: c.index, Description: c.checksum}
		for _, addr := range append([]string{"advertised"}, c.voids...) {
			reply.Servers = append(reply.Servers, &op.ServerInfo{RPCAdvertiseAddr: addr})
		}
		return reply
	})
	serve(c, op.WatchAllocs, func(req *op.NodeRequest) *op.ClientAllocsReply {
		reply := &op.ClientAllocsReply{QueryMeta: op.QueryMeta{Index: c.index}, Allocs: maps.Clone(c.listed), RestoreIndex: c.restored}
		if c.partial && req.OnlyChanges {
			reply.Partial, reply.Total = true, len(c.listed)
			maps.DeleteFunc(reply.Allocs, func(_ string, index uint64) bool { return index <= req.MinQueryIndex })
		} else {
			c.wholes++
		}
		return reply
	})
	serve(c, op.FetchAllocs, func(req *op.AllocsRequest) *op.AllocsReply {
		reply := &op.AllocsReply{}
		for _, id := range req.AllocIDs {
			reply.Allocs = append(reply.Allocs, &model.Allocation{ID: id, AllocModifyIndex: c.listed[id], DesiredStatus: model.DesiredRun})
		}
		return reply
	})
	serve(c, op.ReportAllocs, func(req *op.AllocReportRequest) *op.WriteMeta {
		for _, status := range req.Alloc {
			c.statuses[status.ID] = status.ClientStatus
		}
		return &op.WriteMeta{}
	})
	serve(c, op.EmitNodeEvents, func(*op.NodeEventsRequest) *op.WriteMeta { c.events++; return &op.WriteMeta{} })
	c.session = New(Config{
		Node: &model.Node{ID: "n", SecretID: "secret"}, Servers: []string{"configured"}, Host: c, Logger: hclog.NewNullLogger(),
		Dial: func(ctx context.Context, addr string) (conn Conn, err error) {
			if strings.HasPrefix(addr, "void") {
				<-ctx.Done()
				return nil, ctx.Err()
			}
			c.with(func() {
				if conn = c; addr != c.addr {
					err = errors.New("connection refused")
				}
			})
			return conn, err
		},
	})
	var running sync.WaitGroup
	running.Go(func() { c.session.Run(t.Context()) })
	t.Cleanup(running.Wait)
	c.session.Report(&model.Allocation{ID: "a", ClientStatus: model.ClientRunning})
	c.after(t, time.Millisecond, list{"a": 100})
	return c
}

type list = map[string]uint64

// after lets time pass, and checks what the host holds.
func (c *cluster) after(t *testing.T, d time.Duration, held list) {
	t.Helper()
	time.Sleep(d)
	c.with(func() { must.Eq(t, held, c.held) })
}

func (c *cluster) set(index uint64, listed list) {
	c.with(func() { c.index, c.listed = index, listed })
}

func (c *cluster) wipe() {
	c.with(func() { c.index, c.listed, c.known = 1, nil, false; clear(c.statuses) })
}

func TestRecovery(t *testing.T) {
	const bound = 15 * time.Second
	for name, scenario := range map[string]func(*testing.T, *cluster){
		"intact history drops at once": func(t *testing.T, c *cluster) {
			c.set(200, nil)
			c.after(t, time.Second, list{})
		},
		"partial lists add up, until something is gone": func(t *testing.T, c *cluster) {
			c.with(func() { c.partial, c.wholes = true, 0 })
			c.set(200, list{"a": 100, "b": 200})
			c.after(t, time.Second, list{"a": 100, "b": 200})
			c.set(300, list{"a": 300, "b": 200, "c": 300})
			c.after(t, time.Hour, list{"a": 300, "b": 200, "c": 300})
			c.with(func() { must.Eq(t, 0, c.wholes) })
			c.set(400, list{"a": 300, "c": 300, "d": 400})
			c.after(t, time.Second, list{"a": 300, "c": 300, "d": 400})
			c.with(func() { must.Eq(t, 1, c.wholes) })
		},
		"a server that heartbeats but lags is left": func(t *testing.T, c *cluster) {
			c.with(func() { c.lagging = true })
			c.set(200, list{"a": 100, "b": 200})
			c.after(t, bound, list{"a": 100, "b": 200})
		},
		"a registration that arrives late is replaced, once": func(t *testing.T, c *cluster) {
			c.with(func() { c.checksum = 2 })
			time.Sleep(bound)
			c.with(func() { must.Eq(t, 1, c.checksum) })
			time.Sleep(time.Hour)
			c.with(func() { must.Eq(t, 2, c.posts) })
		},
		"a rewind spares until new work": func(t *testing.T, c *cluster) {
			c.wipe()
			c.after(t, bound, list{"a": 100})
			c.with(func() { must.Eq(t, 1, c.events) })
			c.set(5, list{"b": 5})
			c.after(t, time.Second, list{"b": 5})
		},
		"a rewind spares for an hour": func(t *testing.T, c *cluster) {
			c.wipe()
			c.after(t, 59*time.Minute, list{"a": 100})
			c.after(t, 3*time.Minute, list{})
		},
		"a restored snapshot is adopted and told the truth": func(t *testing.T, c *cluster) {
			c.wipe()
			c.after(t, bound, list{"a": 100})
			c.set(90, list{"a": 80})
			c.after(t, bound, list{"a": 80})
			c.with(func() { must.Eq(t, model.ClientRunning, c.statuses["a"]) })
		},
		"a restore that changes no list is told the truth": func(t *testing.T, c *cluster) {
			c.with(func() { c.index, c.restored = 500, 500; clear(c.statuses) })
			c.after(t, time.Second, list{"a": 100})
			c.with(func() { must.Eq(t, model.ClientRunning, c.statuses["a"]) })
		},
		"addresses that swallow dials do not add up": func(t *testing.T, c *cluster) {
			c.with(func() { c.voids = []string{"void1", "void2", "void3", "void4", "void5"} })
			c.after(t, bound, list{"a": 100})
			for i := range uint64(10) {
				c.with(func() { c.silent, c.addr = true, "" })
				time.Sleep(10*time.Minute + time.Duration(i)*time.Second)
				c.with(func() { c.silent, c.addr = false, "configured" })
				c.set(200+10*i, list{"a": 200 + 10*i})
				c.after(t, 2*callTimeout, list{"a": 200 + 10*i})
			}
		},
		"a fetch that is too slow is made in pieces": func(t *testing.T, c *cluster) {
			many := list{"a": 100}
			for i := range 30 {
				many[strconv.Itoa(i)] = 200
			}
			c.with(func() { c.perAlloc = time.Second })
			c.set(200, many)
			c.after(t, time.Minute, many)
		},
		"silence stops nothing and loses no report": func(t *testing.T, c *cluster) {
			c.with(func() { c.silent, c.addr = true, "" })
			c.session.Report(&model.Allocation{ID: "a", ClientStatus: model.ClientFailed})
			c.after(t, 2*time.Hour, list{"a": 100})
			must.False(t, c.session.Stats().Synced)
			c.with(func() { must.True(t, c.cutOff); c.silent, c.addr = false, "advertised" })
			c.set(200, list{"a": 100, "b": 200})
			c.after(t, maxRetry+time.Second, list{"a": 100, "b": 200})
			c.with(func() { must.Eq(t, model.ClientFailed, c.statuses["a"]) })
			must.Eq(t, []string{"advertised", "configured"}, c.session.Servers())
		},
	} {
		t.Run(name, func(t *testing.T) { synctest.Test(t, func(t *testing.T) { scenario(t, start(t)) }) })
	}
}
