package nomad

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/nomad/state"
)

// switchboard carries the RPC connections between servers, and can drop them all.
type switchboard struct {
	mu    sync.Mutex
	down  bool
	conns []net.Conn
}

func (b *switchboard) setDown(down bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, conn := range b.conns {
		conn.Close()
	}
	b.down, b.conns = down, nil
}

func (b *switchboard) listen(network, addr string) (net.Listener, error) {
	ln, err := net.Listen(network, addr)
	return switchedListener{ln, b}, err
}

type switchedListener struct {
	net.Listener
	board *switchboard
}

func (l switchedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	l.board.mu.Lock()
	defer l.board.mu.Unlock()
	if l.board.conns = append(l.board.conns, conn); l.board.down {
		conn.Close()
	}
	return conn, nil
}

func awaitLeader(t *testing.T, servers []*Server) (leader *Server) {
	t.Helper()
	waitUntil(t, func() error {
		for _, leader = range servers {
			if leader.confirmLead(t.Context()) == nil {
				return nil
			}
		}
		return op.ErrNoLeader
	})
	return leader
}

func addNamespace(t *testing.T, servers []*Server, name string) {
	t.Helper()
	waitUntil(t, func() error {
		_, _, err := state.Commit(t.Context(), awaitLeader(t, servers).consensus, state.UpsertNamespaces{Namespaces: []*model.Namespace{{Name: name}}})
		return err
	})
}

// awaitNamespaces waits until each server's own copy has, of the names, just those that map to true.
func awaitNamespaces(t *testing.T, servers []*Server, want map[string]bool) {
	t.Helper()
	waitUntil(t, func() error {
		for _, s := range servers {
			for name, wanted := range want {
				if _, has := s.store.Read().Namespace(name); has != wanted {
					return fmt.Errorf("%s has the namespace %q: %t", s.config.Name, name, has)
				}
			}
		}
		return nil
	})
}

// breakOffRestore leaves the leader alone with a snapshot that has the namespace "saved", and lacks "later".
func breakOffRestore(t *testing.T) (board *switchboard, leader *Server, others []*Server) {
	board = &switchboard{}
	servers := startConfigured(t, 3, func(c *Config) { c.DataDir, c.RPC.Listen = t.TempDir(), board.listen })
	addNamespace(t, servers, "saved")
	_, saved, err := awaitLeader(t, servers).saveSnapshot(t.Context(), &op.SnapshotSaveRequest{})
	must.NoError(t, err)
	defer saved.Close()
	archive, err := io.ReadAll(saved)
	must.NoError(t, err)
	addNamespace(t, servers, "later")

	leader = awaitLeader(t, servers)
	defer leader.store.Subscribe(func(*state.Reader) {}, func(changes *state.Changes) {
		if _, ok := changes.Command.(state.AnnounceRestore); ok {
			board.setDown(true)
		}
	})()
	_, err = leader.restoreSnapshot(t.Context(), bytes.NewReader(archive), &sync.Mutex{})
	must.ErrorIs(t, err, errUndecided)
	awaitNamespaces(t, []*Server{leader}, map[string]bool{"saved": true, "later": false})
	return board, leader, slices.DeleteFunc(servers, func(s *Server) bool { return s == leader })
}

func TestALeaderThatWasLostDuringARestoreReturnsToTheOthersState(t *testing.T) {
	t.Parallel()
	board, lost, others := breakOffRestore(t)
	config, member := lost.config, lost.Member()
	must.NoError(t, lost.Shutdown())
	board.setDown(false)
	addNamespace(t, others, "meanwhile")

	config.RPC.Advertise, config.Gossip.Bind = "", fmt.Sprint(member.Addr, ":", member.Port)
	back := startOne(t, config)
	awaitNamespaces(t, append(others, back), map[string]bool{"saved": true, "later": true, "meanwhile": true})
	must.Zero(t, back.store.Read().AnnouncedRestore())
}

func TestALeaderThatCannotUndoARestoreLeadsAndLeavesItToTheNext(t *testing.T) {
	t.Parallel()
	board, lost, others := breakOffRestore(t)
	must.NoError(t, lost.Shutdown())
	for _, s := range others { // the open log goes on working, and no new file can be made
		must.NoError(t, os.Rename(s.config.DataDir, s.config.DataDir+".away"))
	}
	board.setDown(false)
	addNamespace(t, others, "meanwhile")
	first := awaitLeader(t, others)
	must.Positive(t, first.store.Read().AnnouncedRestore())

	for _, s := range others {
		must.NoError(t, os.Rename(s.config.DataDir+".away", s.config.DataDir))
	}
	board.setDown(true)
	waitUntil(t, func() error {
		if _, err := first.currentTerm(); err == nil {
			return errors.New("it still leads")
		}
		return nil
	})
	board.setDown(false)
	must.Zero(t, awaitLeader(t, others).store.Read().AnnouncedRestore())
	awaitNamespaces(t, others, map[string]bool{"saved": true, "later": true, "meanwhile": true})
}

func TestALeaderThatIsElectedAgainFinishesItsRestore(t *testing.T) {
	t.Parallel()
	board, leader, others := breakOffRestore(t)
	must.NoError(t, others[0].Shutdown()) // so that the other cannot be elected
	board.setDown(false)
	servers := []*Server{leader, others[1]}
	addNamespace(t, servers, "meanwhile")
	awaitNamespaces(t, servers, map[string]bool{"saved": true, "later": false, "meanwhile": true})
}
