package op

import "github.com/drover-sched/drover/internal/model"

// Namespaces. A token sees those in which it has any capability.
var (
	ListNamespaces   = read[*QueryOptions, NamespaceListReply]("Namespace.ListNamespaces", known.filtered())
	GetNamespace     = read[*NamespaceRequest, NamespaceReply]("Namespace.GetNamespace", Access{Scope: ScopeNamespace})
	UpsertNamespaces = write[*NamespaceUpsertRequest, WriteMeta]("Namespace.UpsertNamespaces", Access{Scope: ScopeManagement})
	DeleteNamespaces = write[*NamespaceDeleteRequest, WriteMeta]("Namespace.DeleteNamespaces", Access{Scope: ScopeManagement})
)

type NamespaceListReply struct {
	QueryMeta
	Namespaces []*model.Namespace
}

type NamespaceRequest struct {
	QueryOptions
	Name string
}

type NamespaceReply struct {
	QueryMeta
	Namespace *model.Namespace
}

type NamespaceUpsertRequest struct {
	WriteRequest
	Namespaces []*model.Namespace
}

type NamespaceDeleteRequest struct {
	WriteRequest
	Namespaces []string
}
