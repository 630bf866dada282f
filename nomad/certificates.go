package nomad

import (
	"context"
	"net"
	"slices"

	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/internal/wire"
)

// checkCertificate refuses a call that the role in its connection's certificate does not allow.
// The server that holds the connection must do that, before it forwards the call.
func (s *Server) checkCertificate(ctx context.Context, d *op.Decl, head *op.Envelope) error {
	switch {
	case head.Forwarded, d.Access.Scope == op.ScopeServerItself:
		return s.requireRole(ctx, "server")
	case d.Access.Scope == op.ScopeNodeItself, d == op.RegisterNode.Decl:
		return s.requireRole(ctx, "client", "server")
	}
	return nil
}

// serveRaft gives a connection to Raft, if it is a server's.
func (s *Server) serveRaft(ctx context.Context, conn net.Conn) {
	if s.requireRole(ctx, "server") == nil {
		s.consensus.Serve(ctx, conn)
	}
}

// requireRole demands a certificate for one of the roles, in this region. A call without any passes:
// it was made within this process, or on a plain connection that the listener had to allow.
func (s *Server) requireRole(ctx context.Context, roles ...string) error {
	peer, _ := wire.PeerFrom(ctx)
	if peer.Certificate == nil || slices.ContainsFunc(roles, func(role string) bool { return s.config.RPC.HasRole(peer.Certificate, role) }) {
		return nil
	}
	s.logger.Warn("refused a peer whose certificate has another role or region", "peer", peer.Addr, "names", peer.Certificate.DNSNames, "roles", roles)
	return op.ErrPermissionDenied
}
