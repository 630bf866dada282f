package httpapi

import (
	"net/http"
	"strings"

	"github.com/drover-sched/drover/internal/op"
)

// missing lists the routes of Nomad that Drover lacks, one a line. A line
// without a method stands for all methods.
const missing = `
/v1/acl/oidc/auth-url
/v1/acl/oidc/complete-auth

/v1/client/allocation/{id}/pause

/v1/deployment/unblock/{id}

/v1/operator/license
/v1/operator/utilization

/v1/plugin/csi/{id}

/v1/quota
/v1/quota-usages
/v1/quota/{rest...}
/v1/quotas
/v1/recommendation
/v1/recommendation/{id}
/v1/recommendations
/v1/recommendations/apply
/v1/sentinel/{rest...}

/v1/volume/csi/{rest...}
/v1/volumes/external
/v1/volumes/snapshot
`

func missingRoutes() []route {
	var routes []route
	for line := range strings.Lines(missing) {
		if slash := strings.Index(line, "/"); slash >= 0 {
			routes = append(routes, route{strings.TrimSpace(line[:slash]), strings.TrimSpace(line[slash:]), notImplemented})
		}
	}
	return routes
}

func notImplemented(r *request) (any, error) {
	return nil, op.Errorf(http.StatusNotImplemented, "Drover does not implement %s %s", r.in.Method, r.in.URL.EscapedPath())
}
