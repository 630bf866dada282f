package nomad

import (
	"context"
	"fmt"
	"slices"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/nomad/state"
)

func (s *Server) handleNamespaces() {
	handleRead(s, op.ListNamespaces, listNamespaces)
	handleRead(s, op.GetNamespace, getNamespace)
	op.Handle(&s.handlers, op.UpsertNamespaces, s.upsertNamespaces)
	op.Handle(&s.handlers, op.DeleteNamespaces, func(ctx context.Context, req *op.NamespaceDeleteRequest) (*op.WriteMeta, error) {
		return commit(ctx, s, state.DeleteNamespaces{Names: req.Namespaces})
	})
}

func listNamespaces(ctx context.Context, now *state.Reader, req *op.QueryOptions) (reply *op.NamespaceListReply, err error) {
	reply = &op.NamespaceListReply{}
	list := now.ListNamespaces(req).Where(readable(ctx, "", func(n *model.Namespace) string { return n.Name }))
	reply.Namespaces, err = page(list, req, &reply.QueryMeta, itself)
	return reply, err
}

func getNamespace(_ context.Context, now *state.Reader, req *op.NamespaceRequest) (*op.NamespaceReply, error) {
	reply := &op.NamespaceReply{}
	if namespace, ok := now.Namespace(req.Name); ok {
		reply.Namespace, reply.Index = namespace, namespace.ModifyIndex
	}
	return reply, nil
}

func (s *Server) upsertNamespaces(ctx context.Context, req *op.NamespaceUpsertRequest) (*op.WriteMeta, error) {
	if len(req.Namespaces) == 0 || slices.Contains(req.Namespaces, nil) {
		return nil, op.BadRequest("must specify at least one namespace")
	}
	for _, namespace := range req.Namespaces {
		if err := namespace.Validate(); err != nil {
			return nil, fmt.Errorf("Invalid namespace %q: %w", namespace.Name, err)
		}
	}
	return commit(ctx, s, state.UpsertNamespaces{Namespaces: req.Namespaces})
}
