package nomad

import (
	"cmp"
	"context"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/internal/telemetry"
	"github.com/drover-sched/drover/nomad/keyring"
)

// Enforcement says what becomes of a new node that has no valid introduction token.
type Enforcement string

const (
	EnforceNone   Enforcement = "none"   // it registers
	EnforceWarn   Enforcement = "warn"   // it registers, and that is logged and counted
	EnforceStrict Enforcement = "strict" // it is refused
)

// IntroductionConfig describes the tokens that introduce new nodes.
type IntroductionConfig struct {
	Enforcement        Enforcement
	DefaultTTL, MaxTTL time.Duration
}

func (s *Server) introduceNode(ctx context.Context, req *op.IntroductionRequest) (*op.IntroductionReply, error) {
	if req.TTL < 0 {
		return nil, op.BadRequest("the TTL %s is negative", req.TTL)
	}
	now, err := s.keys.Await(ctx, s.store, s.store.Read())
	if err != nil {
		return nil, err
	}
	key, err := s.keys.Active(now)
	if err != nil {
		return nil, err
	}
	config := s.config.Introduction
	ttl := min(cmp.Or(req.TTL, config.DefaultTTL), config.MaxTTL)
	if req.TTL > ttl {
		s.logger.Warn("an introduction token lasts only for max_identity_ttl", "asked", req.TTL, "ttl", ttl)
	}
	token, err := key.Sign(keyring.IntroductionClaims(s.config.Region, cmp.Or(req.NodePool, model.NodePoolDefault), req.NodeName, time.Now(), ttl))
	return &op.IntroductionReply{JWT: token}, err
}

// admitsNewNode reports whether a node that the state does not have may register.
// One that was collected while it was away needs no introduction as long as its identity lasts.
func (s *Server) admitsNewNode(caller principal, node *model.Node) bool {
	mode := s.config.Introduction.Enforcement
	if mode == EnforceNone || caller.nodeID == node.ID {
		return true
	}
	problem := caller.identity.Introduces(node, time.Now())
	if problem == nil {
		return true
	}
	level, message := hclog.Warn, "a node registers without a valid introduction token"
	if mode == EnforceStrict {
		level, message = hclog.Error, "refused a node without a valid introduction token"
	}
	telemetry.Count("nomad.client.introduction_violation_num", nil)
	s.logger.Log(level, message, "node_id", node.ID, "node_name", node.Name, "node_pool", node.NodePool, "reason", problem)
	return mode != EnforceStrict
}
