package nomad

import (
	"crypto/x509/pkix"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/raft"
	"github.com/shoenig/test/must"
	"github.com/shoenig/test/wait"
	"go.uber.org/goleak"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/internal/pki"
	"github.com/drover-sched/drover/internal/tlsconfig"
	"github.com/drover-sched/drover/internal/wire"
	"github.com/drover-sched/drover/nomad/state"
)

func waitUntil(t testing.TB, check func() error) {
	t.Helper()
	if err := wait.InitialSuccess(wait.ErrorFunc(check), wait.Timeout(time.Minute), wait.Gap(10*time.Millisecond)).Run(); err != nil {
		t.Fatal(err)
	}
}

// startServers starts a new cluster in memory, and waits until each server knows the leader.
func startServers(t testing.TB, count int, rpc RPCConfig) []*Server {
	t.Helper()
	return startConfigured(t, count, func(c *Config) { c.RPC = rpc })
}

// startOne starts a server, which the test may shut down before it ends.
func startOne(t testing.TB, config Config) *Server {
	t.Helper()
	s, err := New(config)
	must.NoError(t, err)
	t.Cleanup(func() {
		if s.consensus.State() != raft.Shutdown {
			must.NoError(t, s.Shutdown())
		}
	})
	return s
}

func startConfigured(t testing.TB, count int, configure func(*Config)) (servers []*Server) {
	t.Helper()
	for i := range count {
		config := DefaultConfig()
		configure(&config)
		config.Name, config.BootstrapExpect, config.RPC.Bind = fmt.Sprint("server", i), count, "127.0.0.1:0"
		s := startOne(t, config)
		servers = append(servers, s)
		first := servers[0].Member()
		_, err := s.Gossip().Join(t.Context(), []string{fmt.Sprint(first.Addr, ":", first.Port)})
		must.NoError(t, err)
	}
	for _, s := range servers {
		waitUntil(t, func() error {
			_, err := op.GetLeader.Call(t.Context(), s, &op.QueryOptions{Envelope: op.Envelope{Region: "global"}})
			return err
		})
	}
	return servers
}

func TestDutiesMoveWithTheLeadershipAndLeaveNothingBehind(t *testing.T) {
	before := goleak.IgnoreCurrent()
	t.Cleanup(func() { waitUntil(t, func() error { return goleak.Find(before) }) })
	servers := startServers(t, 3, RPCConfig{})
	_, duties := servers[0].startTerm()
	for _, next := range append(servers, servers...) {
		req := &op.RaftPeerRequest{RaftPeer: op.RaftPeer{ID: string(next.consensus.ID)}}
		req.Region = "global"
		waitUntil(t, func() error {
			if _, err := op.TransferLeadership.Call(t.Context(), servers[0], req); err != nil {
				return err
			}
			stacks := make([]byte, 4<<20)
			running := strings.Count(string(stacks[:runtime.Stack(stacks, true)]), "nomad.(*Server).lead.func")
			if _, err := next.currentTerm(); err != nil || running != len(duties) {
				return fmt.Errorf("%d duties run, not %d: %w", running, len(duties), err)
			}
			return nil
		})
	}
}

func TestACertificateLimitsWhatItsHolderDoes(t *testing.T) {
	expiry := time.Now().Add(time.Hour)
	ca, err := pki.NewCA(pkix.Name{CommonName: "test"}, nil, expiry)
	must.NoError(t, err)
	holder := func(name string) *tlsconfig.Source {
		pair, err := ca.Issue([]string{name}, nil, expiry)
		must.NoError(t, err)
		file := func(content []byte) string {
			path := filepath.Join(t.TempDir(), "pem")
			must.NoError(t, os.WriteFile(path, content, 0o600))
			return path
		}
		source, err := tlsconfig.New(tlsconfig.Settings{
			Region: "global", RPC: true, VerifyServerHostname: true, CAFile: file(ca.Cert), CertFile: file(pair.Cert), KeyFile: file(pair.Key),
		})
		must.NoError(t, err)
		return source
	}
	own := holder("server.global.nomad")
	s := startServers(t, 1, RPCConfig{ListenTLS: own.RPCListener, DialTLS: own.RPCDialer, HasRole: own.HasRole})[0]

	for name, may := range map[string]struct{ node, server bool }{
		"server.global.nomad": {node: true, server: true},
		"client.global.nomad": {node: true},
		"server.other.nomad":  {},
	} {
		dialer := wire.Dialer{TLS: holder(name).RPCDialer}
		session, err := dialer.Dial(t.Context(), s.RPCAddr())
		must.NoError(t, err)
		defer session.Close()
		passes := func(d *op.Decl, forwarded bool) bool {
			req := d.NewRequest()
			*req.Head() = op.Envelope{Region: "global", Forwarded: forwarded}
			err := session.Call(t.Context(), d, req, d.NewReply())
			return err == nil || !strings.Contains(err.Error(), op.ErrPermissionDenied.Error())
		}
		must.True(t, passes(op.GetLeader.Decl, false), must.Sprint(name))
		must.Eq(t, may.node, passes(op.RegisterNode.Decl, false), must.Sprint(name))
		must.Eq(t, may.server, passes(op.GetLeader.Decl, true), must.Sprint(name))
		must.Eq(t, may.server, passes(op.GetRaftStats.Decl, false), must.Sprint(name))

		if !may.server { // Raft would wait for a request, where a refusal hangs up
			conn, err := dialer.DialRaft(t.Context(), s.RPCAddr())
			must.NoError(t, err)
			must.NoError(t, conn.SetDeadline(time.Now().Add(time.Minute)))
			_, err = conn.Read(make([]byte, 1))
			must.ErrorIs(t, err, io.EOF)
			conn.Close()
		}
	}
}

// BenchmarkCommitSeenByFollowers measures from a write until every server has applied it.
func BenchmarkCommitSeenByFollowers(b *testing.B) {
	servers := startServers(b, 3, RPCConfig{})
	leader := servers[0]
	for _, s := range servers {
		if s.leader.get().term != nil {
			leader = s
		}
	}
	for b.Loop() {
		_, index, err := state.Commit(b.Context(), leader.consensus, state.SetAutopilot{Config: model.DefaultAutopilotConfig()})
		must.NoError(b, err)
		for _, s := range servers {
			for now := s.store.Watch(); now.AutopilotConfig().ModifyIndex < index; now = s.store.Watch() {
				must.NoError(b, now.Wait(b.Context()))
			}
		}
	}
}
