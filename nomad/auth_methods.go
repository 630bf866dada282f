package nomad

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/nomad/login"
	"github.com/drover-sched/drover/nomad/state"
)

func (s *Server) handleAuthMethods() {
	handleRead(s, op.ListAuthMethods, func(_ context.Context, now *state.Reader, q *op.QueryOptions) (reply *op.AuthMethodListReply, err error) {
		reply = &op.AuthMethodListReply{}
		reply.AuthMethods, err = page(now.ListAuthMethods(q), q, &reply.QueryMeta, itself)
		reply.Index = indexOfACLReads(now)
		return reply, err
	})
	handleRead(s, op.GetAuthMethod, func(_ context.Context, now *state.Reader, req *op.AuthMethodRequest) (*op.AuthMethodReply, error) {
		if method, ok := now.AuthMethod(req.MethodName); ok {
			return &op.AuthMethodReply{QueryMeta: op.QueryMeta{Index: method.ModifyIndex}, AuthMethod: method.Redacted()}, nil
		}
		return &op.AuthMethodReply{QueryMeta: op.QueryMeta{Index: indexOfACLReads(now)}}, nil
	})
	op.Handle(&s.handlers, op.UpsertAuthMethods, s.upsertAuthMethods)
	op.Handle(&s.handlers, op.DeleteAuthMethods, func(ctx context.Context, req *op.AuthMethodDeleteRequest) (*op.WriteMeta, error) {
		if len(req.Names) == 0 {
			return nil, op.BadRequest("must specify at least one auth method")
		}
		return commit(ctx, s, state.DeleteAuthMethods{Names: req.Names})
	})

	handleRead(s, op.ListBindingRules, func(_ context.Context, now *state.Reader, q *op.QueryOptions) (reply *op.BindingRuleListReply, err error) {
		reply = &op.BindingRuleListReply{}
		reply.ACLBindingRules, err = page(now.ListBindingRules(q), q, &reply.QueryMeta, (*model.ACLBindingRule).Stub)
		reply.Index = indexOfACLReads(now)
		return reply, err
	})
	handleRead(s, op.GetBindingRule, func(_ context.Context, now *state.Reader, req *op.BindingRuleRequest) (*op.BindingRuleReply, error) {
		if rule, ok := now.BindingRule(req.ACLBindingRuleID); ok {
			return &op.BindingRuleReply{QueryMeta: op.QueryMeta{Index: rule.ModifyIndex}, ACLBindingRule: rule}, nil
		}
		return &op.BindingRuleReply{QueryMeta: op.QueryMeta{Index: indexOfACLReads(now)}}, nil
	})
	op.Handle(&s.handlers, op.UpsertBindingRules, s.upsertBindingRules)
	op.Handle(&s.handlers, op.DeleteBindingRules, func(ctx context.Context, req *op.BindingRuleDeleteRequest) (*op.WriteMeta, error) {
		if len(req.ACLBindingRuleIDs) == 0 {
			return nil, op.BadRequest("must specify at least one binding rule")
		}
		return commit(ctx, s, state.DeleteBindingRules{IDs: req.ACLBindingRuleIDs})
	})

	op.Handle(&s.handlers, op.Login, s.login)
}

func (s *Server) upsertAuthMethods(ctx context.Context, req *op.AuthMethodUpsertRequest) (*op.AuthMethodUpsertReply, error) {
	if len(req.AuthMethods) == 0 || slices.Contains(req.AuthMethods, nil) {
		return nil, op.BadRequest("must specify at least one auth method")
	}
	stored, index, err := state.Commit(ctx, s.gate, state.UpsertAuthMethods{Methods: req.AuthMethods, Lifetimes: s.config.ACL.TokenLifetimes})
	reply := &op.AuthMethodUpsertReply{WriteMeta: op.WriteMeta{Index: index}}
	for _, method := range stored {
		reply.AuthMethods = append(reply.AuthMethods, method.Redacted())
	}
	return reply, err
}

func (s *Server) upsertBindingRules(ctx context.Context, req *op.BindingRuleUpsertRequest) (*op.BindingRuleUpsertReply, error) {
	if len(req.ACLBindingRules) == 0 || slices.Contains(req.ACLBindingRules, nil) {
		return nil, op.BadRequest("must specify at least one binding rule")
	}
	var cmd state.UpsertBindingRules
	for i, rule := range req.ACLBindingRules {
		if old, ok := s.store.Read().BindingRule(rule.ID); ok {
			rule = rule.Over(old)
		}
		problems := model.ProblemsOf(rule.Validate())
		if err := login.CheckSelector(rule.Selector); err != nil {
			problems = append(problems, "selector is invalid: "+err.Error())
		}
		if len(problems) > 0 {
			return nil, op.BadRequest("binding rule %d invalid: %v", i, problems)
		}
		cmd.Rules = append(cmd.Rules, rule)
	}
	rules, index, err := state.Commit(ctx, s.gate, cmd)
	return &op.BindingRuleUpsertReply{WriteMeta: op.WriteMeta{Index: index}, ACLBindingRules: rules}, err
}

// login is open to anyone, so a refusal costs no Raft entry.
func (s *Server) login(ctx context.Context, req *op.LoginRequest) (*op.LoginReply, error) {
	method, ok := s.store.Read().AuthMethod(req.AuthMethodName)
	switch {
	case req.AuthMethodName == "":
		return nil, op.BadRequest("invalid login request: missing auth method name")
	case req.LoginToken == "":
		return nil, op.BadRequest("invalid login request: missing login token")
	case !ok:
		return nil, op.BadRequest("auth-method %q not found", req.AuthMethodName)
	case method.Type != model.JWTAuth:
		return nil, op.BadRequest("unsupported auth-method type: %s: Drover logs in only with a JWT", method.Type)
	}
	claims, err := s.verifyLogin(ctx, method, req.LoginToken)
	if err != nil {
		return nil, op.Errorf(http.StatusUnauthorized, "unable to validate provided token: %v", err)
	}
	identity, err := claims.Map(method.Config)
	if err != nil {
		return nil, err
	}
	if method.Config.VerboseLogging {
		s.logger.Debug("a login's JWT is valid", "auth_method", method.Name, "claims", claims, "value", identity.Value, "list", identity.List)
	}

	now := s.store.Read() // fetching keys may have taken a while
	if current, ok := now.AuthMethod(method.Name); !ok || current.ModifyIndex != method.ModifyIndex {
		return nil, op.Errorf(http.StatusConflict, "the auth method changed during the login")
	}
	granted, err := login.Grant(now, method, identity)
	if err != nil {
		return nil, err
	}
	token := mint(granted)
	if err := token.ValidateNew(s.config.ACL.TokenLifetimes); err != nil {
		return nil, op.BadRequest("the auth method's token is invalid: %v", err)
	}
	tokens, index, err := state.Commit(ctx, s.gate, state.UpsertACLTokens{Tokens: []*model.ACLToken{token}})
	if err != nil {
		return nil, err
	}
	return &op.LoginReply{WriteMeta: op.WriteMeta{Index: index}, ACLToken: tokens[0]}, nil
}

func (s *Server) verifyLogin(ctx context.Context, method *model.ACLAuthMethod, token model.Credential) (login.Claims, error) {
	jwt, err := login.Parse(method.Config, token)
	if err != nil {
		return nil, err
	}
	keys, err := s.loginKeys.Of(ctx, method)
	if err != nil {
		return nil, err
	}
	return jwt.Verify(keys, time.Now())
}
