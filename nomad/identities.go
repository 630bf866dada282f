package nomad

import (
	"context"
	"errors"
	"time"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/nomad/keyring"
	"github.com/drover-sched/drover/nomad/state"
)

// forcedRenewalWait is how long a heartbeat that insists on an identity waits for the first key. It is well within a client's patience.
const forcedRenewalWait = 3 * time.Second

// nodeIdentity returns a new identity for a node, and the ID of its key, if it
// is due one or insists. Until the cluster has a key the node lives on its secret.
func (s *Server) nodeIdentity(ctx context.Context, node *model.Node, insists bool) (_ *model.Credential, keyID string, _ error) {
	now := s.store.Read()
	ttl := now.NodeIdentityTTL(node.NodePool)
	if !insists && !keyring.DueForNode(node, principalOf(ctx).identity, ttl, time.Now()) || !keyring.TakesIdentities(node) {
		return nil, "", nil
	}
	if insists {
		waiting, cancel := context.WithTimeout(ctx, forcedRenewalWait)
		defer cancel()
		if later, err := s.keys.Await(waiting, s.store, now); err == nil {
			now = later
		}
	}
	key, err := s.keys.Active(now)
	if errors.Is(err, keyring.ErrNoKey) {
		return nil, "", nil
	} else if err != nil {
		return nil, "", err
	}
	end, err := s.signingNodes.Take(ctx)
	if err != nil {
		return nil, "", err
	}
	defer end()
	claims := keyring.NodeClaims(s.config.Region, node, time.Now(), ttl)
	claims.Issuer = s.config.OIDCIssuer
	token, err := key.Sign(claims)
	return &token, key.ID, err
}

// renewIdentity returns the identity that goes with the reply to a heartbeat, or nil.
// A failure, as on a full disk, does not fail the heartbeat: the next one tries again.
func (s *Server) renewIdentity(ctx context.Context, node *model.Node, insists bool) *model.Credential {
	token, keyID, err := s.nodeIdentity(ctx, node, insists)
	if err == nil && token != nil && keyID != node.IdentitySigningKeyID {
		_, err = commit(ctx, s, state.SetNodeKey{NodeID: node.ID, KeyID: keyID})
	}
	if err != nil {
		s.logger.Warn("cannot renew a node's identity", "node_id", node.ID, "error", err)
		return nil
	}
	return token
}
