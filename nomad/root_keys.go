package nomad

import (
	"context"
	"errors"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/nomad/keyring"
	"github.com/drover-sched/drover/nomad/state"
)

func (s *Server) handleRootKeys() {
	handleRead(s, op.ListRootKeys, s.listRootKeys)
	handleRead(s, op.ListPublicKeys, s.listPublicKeys)
	op.Handle(&s.handlers, op.RotateRootKey, s.rotateRootKey)
	op.Handle(&s.handlers, op.DeleteRootKey, func(ctx context.Context, req *op.DeleteKeyRequest) (*op.WriteMeta, error) {
		if req.KeyID == "" {
			return nil, errors.New("root key ID is required")
		}
		return commit(ctx, s, state.RemoveRootKey{KeyID: req.KeyID, Force: req.Force})
	})
}

func (s *Server) listRootKeys(ctx context.Context, now *state.Reader, _ *op.QueryOptions) (*op.RootKeysReply, error) {
	now, err := s.keys.Await(ctx, s.store, now)
	if err != nil {
		return nil, err
	}
	reply := &op.RootKeysReply{QueryMeta: op.QueryMeta{Index: now.RootKeysIndex()}}
	for key := range now.RootKeys() {
		reply.Keys = append(reply.Keys, &key.RootKeyMeta)
	}
	return reply, nil
}

func (s *Server) listPublicKeys(ctx context.Context, now *state.Reader, _ *op.QueryOptions) (*op.PublicKeysReply, error) {
	now, err := s.keys.Await(ctx, s.store, now)
	if err != nil {
		return nil, err
	}
	reply := &op.PublicKeysReply{QueryMeta: op.QueryMeta{Index: now.RootKeysIndex()}, RotationThreshold: s.config.Keyring.RotationThreshold}
	reply.PublicKeys, err = s.keys.PublicKeys(now)
	return reply, err
}

func (s *Server) rotateRootKey(ctx context.Context, req *op.RotateKeyRequest) (*op.RotateKeyReply, error) {
	switch {
	case req.Full && req.PublishTime != 0:
		return nil, errors.New("keyring cannot be prepublished and full rotated at the same time")
	case req.Algorithm != "" && req.Algorithm != model.RootKeyAlgorithm:
		return nil, op.BadRequest("unknown algorithm %q: root keys use %s", req.Algorithm, model.RootKeyAlgorithm)
	}
	key, err := keyring.Generate()
	if err != nil {
		return nil, err
	}
	key.PublishTime = req.PublishTime
	// A rotation always has a key to replace, however new the cluster is.
	if _, err := s.keys.Await(ctx, s.store, s.store.Read()); err != nil {
		return nil, err
	}
	added, index, err := state.Commit(ctx, s.gate, state.AddRootKey{Key: key, Rekey: req.Full})
	if err != nil {
		return nil, err
	}
	// As in Nomad, the key has no indexes here: callers pass them to a blocking query and expect it to answer at once.
	added = new(*added)
	added.CreateIndex, added.ModifyIndex = 0, 0
	return &op.RotateKeyReply{WriteMeta: op.WriteMeta{Index: index}, Key: added}, nil
}
