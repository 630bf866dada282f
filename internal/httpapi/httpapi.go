// Package httpapi is the HTTP door to the operations of package op. It turns a
// request into an operation's request, and the reply into a response. It makes
// no decisions: blocking, paging, filtering and access belong to whoever answers.
//
// A route is one declaration in the file of its noun:
//
//	get("/v1/evaluation/{id}/allocations", op.EvalAllocations, namedEval, allocStubs)
//
// The third argument builds the operation's request (request.go has its tools),
// and the fourth picks the response from the reply (view.go). To add a route,
// declare it, take it out of missing.go, and list it in docs/http-api.md.
package httpapi

import (
	"net/http"
	"runtime/debug"
	"slices"
	"strconv"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/drover-sched/drover/internal/op"
)

// Config is what the API serves. Every field but Gossip and ACLs is required.
type Config struct {
	Caller  op.Caller
	Agent   Agent
	Guard   op.Guard // for the routes that are no operation
	Metrics Metrics
	Gossip  Gossip // nil unless the agent is a server
	Region  string // for the requests that name none
	ACLs    bool   // are enabled
	Logger  hclog.Logger
}

// New returns the handler of the whole API. It does not clean paths, since a job
// ID may hold anything, so do not put it behind an [http.ServeMux]. Blocking
// queries and streams end with their request's context.
func New(config Config) http.Handler {
	return &handler{Config: config, router: newRouter(slices.Concat(routes(), missingRoutes()))}
}

func routes() []route {
	return slices.Concat(
		aclRoutes(),
		loginRoutes(),
		agentRoutes(),
		allocRoutes(),
		clusterRoutes(),
		deploymentRoutes(),
		diagnosisRoutes(),
		evalRoutes(),
		eventRoutes(),
		execRoutes(),
		fileRoutes(),
		jobRoutes(),
		jobStatusRoutes(),
		jobVersionRoutes(),
		keyringRoutes(),
		launchRoutes(),
		metricsRoutes(),
		namespaceRoutes(),
		nodeMetaRoutes(),
		nodePoolRoutes(),
		nodeRoutes(),
		scalingRoutes(),
		drainRoutes(),
		schedulerRoutes(),
		searchRoutes(),
		snapshotRoutes(),
		serviceRoutes(),
		statsRoutes(),
		statusRoutes(),
		variableRoutes(),
		volumeRoutes(),
	)
}

type handler struct {
	Config
	router router
}

func (h *handler) ServeHTTP(w http.ResponseWriter, in *http.Request) {
	start := time.Now()
	r := &request{Config: &h.Config, in: in, out: w}
	w.Header().Add("Vary", "Accept-Encoding")
	refusal := h.checkOrigin(w.Header(), in)
	if preflight := allowOrigins(w.Header(), in); preflight {
		w.WriteHeader(http.StatusNoContent)
	} else if refusal != nil {
		h.fail(r, refusal)
	} else if err := h.serve(r); err != nil {
		h.fail(r, err)
	}
	// A monitor may want this, whatever the logger's own level.
	h.Logger.Debug("request complete", "method", in.Method, "path", in.URL.EscapedPath(), "duration", time.Since(start))
}

func (h *handler) serve(r *request) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			h.Logger.Error("request panicked", "path", r.in.URL.EscapedPath(), "panic", cause, "stack", string(debug.Stack()))
			err = op.Errorf(http.StatusInternalServerError, "internal error: the agent's log has the details")
		}
	}()
	serve, err := h.router.find(r)
	if err != nil {
		return err
	}
	if err := r.parseQuery(); err != nil {
		return err
	}
	body, err := serve(r)
	if err != nil {
		return err
	}
	return r.writeJSON(body)
}

func (h *handler) fail(r *request, err error) {
	status, message := op.Status(err)
	level := hclog.Debug
	if status == http.StatusInternalServerError && r.in.Context().Err() == nil {
		level = hclog.Error
	}
	h.Logger.Log(level, "request failed", "method", r.in.Method, "path", r.in.URL.EscapedPath(), "code", status, "error", message)
	if r.streaming {
		// The status has been sent. Only a broken connection can now say that the body is incomplete.
		panic(http.ErrAbortHandler)
	}
	if status == http.StatusTooManyRequests {
		r.out.Header().Set("Retry-After", strconv.Itoa(int(op.RetryAfter.Seconds())))
		// Open connections of refused callers would hold the very memory that they wait for.
		r.out.Header().Set("Connection", "close")
	}
	r.writeError(status, message)
}
