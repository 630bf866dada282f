package nomad

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/internal/uuid"
	"github.com/drover-sched/drover/nomad/state"
)

// resetFile, in the leader's directory, allows another bootstrap if it holds the index of the latest.
const resetFile = "acl-bootstrap-reset"

func (s *Server) handleACLTokens() {
	op.Handle(&s.handlers, op.WhoAmI, s.whoAmI)
	op.Handle(&s.handlers, op.ListCapabilities, s.listCapabilities)
	op.Handle(&s.handlers, op.Bootstrap, s.bootstrap)
	handleRead(s, op.ListTokens, listTokens)
	handleRead(s, op.GetToken, getToken)
	op.Handle(&s.handlers, op.UpsertTokens, s.upsertTokens)
	op.Handle(&s.handlers, op.DeleteTokens, func(ctx context.Context, req *op.TokenDeleteRequest) (*op.WriteMeta, error) {
		if len(req.AccessorIDs) == 0 {
			return nil, op.BadRequest("must specify at least one token")
		}
		return commit(ctx, s, state.DeleteACLTokens{AccessorIDs: req.AccessorIDs})
	})
	op.Handle(&s.handlers, op.IssueOneTimeToken, s.issueOneTimeToken)
	op.Handle(&s.handlers, op.ExchangeOneTimeToken, s.exchangeOneTimeToken)
}

func (s *Server) listCapabilities(ctx context.Context, req *op.CapabilitiesRequest) (*op.CapabilitiesReply, error) {
	reply := &op.CapabilitiesReply{Capabilities: rightsOf(ctx).Granted(model.VariableKey{Namespace: req.Namespace, Path: req.Path})}
	s.describeFreshness(&reply.QueryMeta)
	return reply, nil
}

// whoAmI never blocks: Nomad's client asks it before each read of a template, with that read's index.
// While ACLs are off, anyone is someone.
func (s *Server) whoAmI(ctx context.Context, _ *op.QueryOptions) (*op.WhoAmIReply, error) {
	now, reply := s.store.Read(), &op.WhoAmIReply{Identity: &op.Bearer{}}
	s.describeFreshness(&reply.QueryMeta)
	if s.config.ACL.Enabled {
		reply.Index = now.ACLIndex()
	}
	switch caller := principalOf(ctx); {
	case caller.isTask():
		id := caller.identity
		reply.Identity.Claims = &op.BearerClaims{
			Namespace: id.Namespace, JobID: id.JobID, AllocationID: id.AllocID, TaskName: id.Task,
			Subject: id.Subject, ID: id.ID, Audience: id.Audience,
		}
	case !s.config.ACL.Enabled:
		reply.Identity.ACLToken = &model.ACLToken{AccessorID: op.ACLsOffAccessor, Name: "ACLs disabled token", Type: model.ClientToken}
	case caller.token != nil:
		reply.Identity.ACLToken = now.WithCurrentRoles(caller.token)
	default:
		reply.Identity.ClientID = caller.nodeID
	}
	return reply, nil
}

func (s *Server) bootstrap(ctx context.Context, req *op.BootstrapRequest) (*op.TokensReply, error) {
	resetIndex, err := s.resetIndex()
	if err != nil {
		return nil, err
	}
	// Anyone may ask, so a refusal must cost no Raft entry.
	if err := s.store.Read().CheckBootstrap(resetIndex); err != nil {
		return nil, err
	}
	if req.BootstrapSecret != "" && !uuid.Valid(string(req.BootstrapSecret)) {
		return nil, op.BadRequest("invalid acl token")
	}
	token := mint(model.ACLToken{Name: "Bootstrap Token", Type: model.ManagementToken, Global: true})
	token.SecretID = cmp.Or(req.BootstrapSecret, token.SecretID)
	token, index, err := state.Commit(ctx, s.gate, state.BootstrapACLs{Token: token, ResetIndex: resetIndex})
	return &op.TokensReply{WriteMeta: op.WriteMeta{Index: index}, Tokens: []*model.ACLToken{token}}, err
}

// resetIndex returns what the reset file says, or 0. Its errors are for anyone to read, and so name no path.
func (s *Server) resetIndex() (uint64, error) {
	if s.config.DataDir == "" {
		return 0, nil
	}
	text, err := os.ReadFile(filepath.Join(s.config.DataDir, resetFile))
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, op.BadRequest("cannot read %s: %v", resetFile, errors.Unwrap(err))
	}
	index, err := strconv.ParseUint(strings.TrimSpace(strings.TrimPrefix(string(text), "\ufeff")), 10, 64)
	if err != nil {
		return 0, op.BadRequest("%s must hold the reset index, and nothing else", resetFile)
	}
	return index, nil
}

// mint gives a new token its IDs and its times.
func mint(token model.ACLToken) *model.ACLToken {
	token.AccessorID, token.SecretID = uuid.New(), model.Credential(uuid.New())
	token.CreateTime, token.CreateIndex = time.Now().UTC(), 0
	if token.ExpirationTime != nil && token.ExpirationTime.IsZero() {
		token.ExpirationTime = nil
	}
	if token.ExpirationTime == nil && token.ExpirationTTL != 0 {
		token.ExpirationTime = new(token.CreateTime.Add(token.ExpirationTTL))
	}
	return &token
}

func listTokens(_ context.Context, now *state.Reader, req *op.TokenListRequest) (reply *op.TokenListReply, err error) {
	if err := checkIDPrefix(req.Prefix); err != nil {
		return nil, err
	}
	tokens := now.ListACLTokens(req.QueryOptions).Where(func(token *model.ACLToken) bool { return token.Global || !req.GlobalOnly })
	reply = &op.TokenListReply{}
	reply.Tokens, err = page(tokens, req.Options(), &reply.QueryMeta, func(token *model.ACLToken) *model.ACLTokenListStub {
		return now.WithCurrentRoles(token).Stub()
	})
	reply.Index = indexOfACLReads(now)
	return reply, err
}

func getToken(ctx context.Context, now *state.Reader, req *op.TokenRequest) (*op.TokenReply, error) {
	if own := principalOf(ctx).token; !rightsOf(ctx).Management() && (own == nil || own.AccessorID != req.AccessorID) {
		return nil, op.ErrPermissionDenied
	}
	if err := checkID("acl token", req.AccessorID); err != nil {
		return nil, err
	}
	token, ok := now.ACLToken(req.AccessorID)
	if !ok {
		return &op.TokenReply{QueryMeta: op.QueryMeta{Index: indexOfACLReads(now)}}, nil
	}
	return &op.TokenReply{QueryMeta: op.QueryMeta{Index: token.ModifyIndex}, Token: now.WithCurrentRoles(token)}, nil
}

func (s *Server) upsertTokens(ctx context.Context, req *op.TokenUpsertRequest) (*op.TokensReply, error) {
	if len(req.Tokens) == 0 || slices.Contains(req.Tokens, nil) {
		return nil, op.BadRequest("must specify at least one token")
	}
	var cmd state.UpsertACLTokens
	for i, sent := range req.Tokens {
		var token *model.ACLToken
		var problems error
		if sent.AccessorID == "" {
			token = mint(*sent)
			problems = token.ValidateNew(s.config.ACL.TokenLifetimes)
		} else if old, ok := s.store.Read().ACLToken(sent.AccessorID); ok {
			token, problems = new(*old), sent.ValidateChange(old)
			token.Name, token.Type, token.Policies, token.Roles = sent.Name, sent.Type, sent.Policies, sent.Roles
		} else {
			return nil, op.BadRequest("cannot find token %s", sent.AccessorID)
		}
		if problems != nil {
			return nil, op.BadRequest("token %d invalid: %v", i, problems)
		}
		cmd.Tokens = append(cmd.Tokens, token)
	}
	tokens, index, err := state.Commit(ctx, s.gate, cmd)
	return &op.TokensReply{WriteMeta: op.WriteMeta{Index: index}, Tokens: tokens}, err
}

func (s *Server) issueOneTimeToken(ctx context.Context, _ *op.WriteRequest) (*op.OneTimeTokenReply, error) {
	token := principalOf(ctx).token
	if token == nil || token.SecretID == "" {
		return nil, op.ErrPermissionDenied
	}
	issued, index, err := state.Commit(ctx, s.gate, state.IssueOneTimeToken{AccessorID: token.AccessorID, Secret: model.Credential(uuid.New())})
	return &op.OneTimeTokenReply{WriteMeta: op.WriteMeta{Index: index}, OneTimeToken: issued}, err
}

func (s *Server) exchangeOneTimeToken(ctx context.Context, req *op.ExchangeRequest) (*op.ExchangeReply, error) {
	// Anyone may ask, so a refusal must cost no Raft entry.
	if _, err := s.store.Read().Redeemable(req.OneTimeSecretID, time.Now()); err != nil {
		return nil, err
	}
	token, index, err := state.Commit(ctx, s.gate, state.ExchangeOneTimeToken{Secret: req.OneTimeSecretID})
	return &op.ExchangeReply{WriteMeta: op.WriteMeta{Index: index}, Token: token}, err
}
