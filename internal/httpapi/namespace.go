package httpapi

import (
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

func namespaceRoutes() []route {
	return []route{
		get("/v1/namespaces", op.ListNamespaces, optionsOnly, list(func(r *op.NamespaceListReply) []*model.Namespace { return r.Namespaces })),
		get("/v1/namespace/{name}", op.GetNamespace, namedNamespace, one("Namespace", func(r *op.NamespaceReply) *model.Namespace { return r.Namespace })),
		put("/v1/namespace", op.UpsertNamespaces, namespaceUpsert, nothing),
		put("/v1/namespace/{name}", op.UpsertNamespaces, namedNamespaceUpsert, nothing),
		del("/v1/namespace/{name}", op.DeleteNamespaces, namespaceDeletion, nothing),
	}
}

func namespaceName(r *request) string {
	r.require(r.path("name") != "", "Missing Namespace Name")
	return r.path("name")
}

func namedNamespace(r *request) *op.NamespaceRequest {
	return &op.NamespaceRequest{Name: namespaceName(r)}
}

func namespaceUpsert(r *request) *op.NamespaceUpsertRequest {
	return &op.NamespaceUpsertRequest{Namespaces: []*model.Namespace{body[model.Namespace](r)}}
}

func namedNamespaceUpsert(r *request) *op.NamespaceUpsertRequest {
	req := namespaceUpsert(r)
	r.require(namespaceName(r) == req.Namespaces[0].Name, "Namespace name does not match request path")
	return req
}

func namespaceDeletion(r *request) *op.NamespaceDeleteRequest {
	return &op.NamespaceDeleteRequest{Namespaces: []string{namespaceName(r)}}
}
