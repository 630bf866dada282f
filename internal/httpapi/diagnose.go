package httpapi

import (
	"cmp"
	"net/http"
	"strconv"

	"github.com/drover-sched/drover/internal/op"
)

func diagnosisRoutes() []route {
	return []route{
		{http.MethodGet, "/v1/agent/monitor", monitorLogs},
		{http.MethodGet, "/v1/agent/monitor/export", exportLogs},
		{http.MethodGet, "/v1/agent/host", hostData},
		{http.MethodGet, "/v1/agent/pprof/{profile}", profile},
		{http.MethodGet, "/debug/pprof/{profile}", profile},

		get("/v1/agent/schedulers", op.ListWorkers, onServer, whole),
		get("/v1/agent/schedulers/config", op.GetWorkerConfig, onServer, whole),
		put("/v1/agent/schedulers/config", op.SetWorkerConfig, workerConfig, whole),

		get("/v1/operator/upgrade-check/vault-workload-identity", op.CheckVaultIdentities, optionsOnly, whole),
	}
}

// onAgent addresses the client that node_id names, the server that server_id names, or else this agent.
func onAgent(r *request) op.OnAgent {
	to := op.OnAgent{NodeID: r.param("node_id"), OnServer: op.OnServer{ServerID: r.param("server_id")}}
	r.require(to.NodeID == "" || to.ServerID == "", "Can only forward to either client node or server")
	return to
}

// onServer addresses the server that server_id names, or else this agent's own.
func onServer(r *request) *op.OnServer {
	to := onAgent(r)
	r.require(to.NodeID == "" && (to.ServerID != "" || r.Gossip != nil), "server only endpoint")
	return &to.OnServer
}

func logType(plain bool) string {
	if plain {
		return textType
	}
	return jsonType
}

func monitorLogs(r *request) (any, error) {
	req := &op.MonitorRequest{
		OnAgent: onAgent(r), LogLevel: r.param("log_level"), LogJSON: r.strictFlag("log_json"),
		LogIncludeLocation: r.strictFlag("log_include_location"), PlainText: r.strictFlag("plain"),
	}
	return stream(r, op.MonitorLogs, req, logType(req.PlainText))
}

func exportLogs(r *request) (any, error) {
	req := &op.ExportLogsRequest{
		OnAgent: onAgent(r), OnDisk: r.strictFlag("on_disk"), ServiceName: r.param("service_name"),
		LogsSince: r.param("logs_since"), Follow: r.strictFlag("follow"), PlainText: r.strictFlag("plain"),
	}
	return stream(r, op.ExportLogs, req, logType(req.PlainText))
}

// hostData names the agent only if the request did, as Nomad does.
func hostData(r *request) (any, error) {
	req := onAgent(r)
	reply, err := call(r, op.GetHostData, &req)
	if err == nil && req.NodeID == "" && req.ServerID == "" {
		return reply.HostData, nil
	}
	return reply, err
}

func profile(r *request) (any, error) {
	number := func(name string) int {
		n, _ := strconv.Atoi(r.param(name)) // Nomad reads a malformed one as absent
		return n
	}
	name := r.path("profile")
	kind := map[string]op.ProfileKind{"cmdline": op.ProfileCommandLine, "profile": op.ProfileCPU, "trace": op.ProfileTrace}[name]
	reply, err := call(r, op.GetProfile, &op.ProfileRequest{
		OnAgent: onAgent(r), ReqType: cmp.Or(kind, op.ProfileNamed), Profile: name,
		Seconds: cmp.Or(number("seconds"), 1), Debug: number("debug"), GC: number("gc"),
	})
	if err != nil {
		return nil, err
	}
	// Another agent may have answered. It does not get to choose how a browser treats this one's response.
	contentType := textType
	if reply.HTTPHeaders["Content-Disposition"] != "" {
		contentType = "application/octet-stream"
		r.out.Header().Set("Content-Disposition", "attachment; filename="+strconv.QuoteToASCII(name))
	}
	r.writeBody(http.StatusOK, contentType, reply.Payload)
	return nil, nil
}

func workerConfig(r *request) *op.WorkerConfigRequest {
	return &op.WorkerConfigRequest{OnServer: *onServer(r), WorkerConfig: *body[op.WorkerConfig](r)}
}
