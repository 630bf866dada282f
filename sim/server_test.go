package sim

import (
	"bytes"
	"context"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/hashicorp/memberlist"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/internal/promise"
	"github.com/drover-sched/drover/nomad"
	"github.com/drover-sched/drover/nomad/state"
)

// serverAddr is never dialled or bound.
const serverAddr = "127.0.0.1:4647"

var envelope = op.Envelope{Region: "global"}

// server is the machine of the one server. Only current is for other goroutines than the history's own.
type server struct {
	w       *world
	dir     string
	blank   string // the directory of a server that has only made its root key
	current atomic.Pointer[serverProcess]

	last     *state.Reader // what it had when it crashed; nil after a rewind
	copied   string        // an older copy of dir
	snapshot []byte
}

type serverProcess struct {
	*nomad.Server
	alive context.Context
	kill  context.CancelFunc
}

// found leaves the directory that all histories start from, since making a root key costs as much as a history.
func (w *world) found() {
	w.server.start()
	pass(10 * time.Second)
	must.NotEq(w.t, "", w.server.read().ActiveKeyID())
	w.server.crash()
	time.Sleep(time.Minute)
}

func (s *server) read() *state.Reader { return s.current.Load().Store().Read() }

func (s *server) start() {
	if s.current.Load() != nil {
		return
	}
	config := nomad.DefaultConfig()
	config.Name, config.DataDir, config.Logger, config.Schedulers = "server", s.dir, s.w.logger("server"), 1
	config.RPC.Advertise = serverAddr
	config.RPC.Listen = func(string, string) (net.Listener, error) { return make(deafPort), nil }
	config.Gossip.Transport = new(memberlist.MockNetwork).NewTransport("server")
	config.Heartbeat.MinTTL, config.Heartbeat.Grace, config.Heartbeat.FailoverTTL = 5*time.Second, 5*time.Second, 20*time.Second
	config.Raft.SnapshotThreshold, config.Raft.TrailingLogs = 64, 16
	config.Raft.Multiplier = 10 // it has no one to hear from, so spare its timers
	started, err := nomad.New(config)
	must.NoError(s.w.t, err)
	pass(time.Millisecond)

	p := &serverProcess{Server: started}
	p.alive, p.kill = context.WithCancel(context.Background())
	s.w.tell("server starts at index %d", p.Store().Read().Index())
	if s.last != nil {
		s.w.auditor.checkNothingLost(s.last, p.Store().Read())
	}
	p.Store().Subscribe(s.w.auditor.adopt, s.w.auditor.follow)
	s.current.Store(p)
}

// crash can use Shutdown, since that writes nothing to the log and no one hears of it.
func (s *server) crash() {
	p := s.current.Swap(nil)
	if p == nil {
		return
	}
	s.w.tell("server crashes")
	s.last = p.Store().Read()
	p.kill()
	must.NoError(s.w.t, p.Shutdown())
}

// backUp takes a snapshot, and a copy of the directory.
func (s *server) backUp() {
	p := s.current.Load()
	if p == nil {
		return
	}
	s.w.tell("server is backed up at index %d", s.read().Index())
	s.copied = filepath.Join(s.w.dir, "copy")
	replaceDir(s.w.t, s.copied, s.dir)
	req := &op.SnapshotSaveRequest{QueryOptions: op.QueryOptions{Envelope: envelope}}
	must.NoError(s.w.t, op.DownloadSnapshot(p.alive, p, req, func(_ *op.SnapshotReply, archive io.Reader) (err error) {
		s.snapshot, err = io.ReadAll(archive)
		return err
	}))
}

// rewindTo crashes the server, and gives it an older directory.
func (s *server) rewindTo(dir string) {
	if _, err := os.Stat(dir); err != nil {
		return
	}
	s.crash()
	s.w.tell("server's directory is replaced by %s", filepath.Base(dir))
	s.w.ledger.WentBack(promise.Rewind, time.Now())
	s.last = nil
	replaceDir(s.w.t, s.dir, dir)
}

func (s *server) restore() {
	p := s.current.Load()
	if p == nil || s.snapshot == nil {
		return
	}
	s.w.tell("server restores the snapshot")
	s.w.ledger.WentBack(promise.Rewind, time.Now())
	_, err := op.UploadSnapshot(p.alive, p, &op.WriteRequest{Envelope: envelope}, bytes.NewReader(s.snapshot))
	must.NoError(s.w.t, err)
}

// deafPort is a listener to which nothing connects.
type deafPort chan struct{}

func (deafPort) Addr() net.Addr { return &net.TCPAddr{} }

func (p deafPort) Accept() (net.Conn, error) {
	<-p
	return nil, net.ErrClosed
}

func (p deafPort) Close() error {
	close(p)
	return nil
}
