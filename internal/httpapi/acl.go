package httpapi

import (
	"net/http"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/internal/op"
)

// aclRoutes answer as an agent whose ACLs are off. Tools ask them to learn whether they need a token.
func aclRoutes() []route {
	return []route{
		{http.MethodGet, "/v1/acl/token/self", tokenWithoutACLs},
		{anyMethod, "/v1/acl/{rest...}", func(*request) (any, error) { return nil, op.BadRequest("ACL support disabled") }},
	}
}

func tokenWithoutACLs(r *request) (any, error) {
	setMetaHeaders(r.out.Header(), op.Reader, &op.QueryMeta{KnownLeader: true})
	return &api.ACLToken{AccessorID: "acls-disabled", Name: "ACLs disabled token", Type: "client"}, nil
}
