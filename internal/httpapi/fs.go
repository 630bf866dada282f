package httpapi

import (
	"cmp"
	"net/http"
	"strconv"

	"github.com/drover-sched/drover/internal/op"
)

// Files and logs are sent as text or JSON whatever they hold, so that no task can serve a page from the agent's origin.
func fileRoutes() []route {
	return []route{
		get("/v1/client/fs/ls/{id}", op.ListFiles, namedDirectory, list(func(r *op.FileListReply) []*op.FileInfo { return r.Files })),
		get("/v1/client/fs/stat/{id}", op.StatFile, namedFile, one("file", func(r *op.FileStatReply) *op.FileInfo { return r.Info })),
		{http.MethodGet, "/v1/client/fs/cat/{id}", catFile},
		{http.MethodGet, "/v1/client/fs/readat/{id}", readFileAt},
		{http.MethodGet, "/v1/client/fs/stream/{id}", streamFile},
		{http.MethodGet, "/v1/client/fs/logs/{id}", streamLogs},
		{http.MethodGet, "/v1/client/allocation/{id}/snapshot", packDisk},
	}
}

func namedDirectory(r *request) *op.FileRequest {
	return &op.FileRequest{OnAlloc: *onAlloc(r), Path: cmp.Or(r.param("path"), "/")}
}

func namedFile(r *request) *op.FileRequest {
	return &op.FileRequest{OnAlloc: *onAlloc(r), Path: r.filePath()}
}

func packDisk(r *request) (any, error) {
	return stream(r, op.PackDisk, onAlloc(r), "application/x-tar")
}

func catFile(r *request) (any, error) {
	req := &op.FileStreamRequest{OnAlloc: *onAlloc(r), Path: r.filePath(), Origin: op.OriginStart, PlainText: true}
	return sendFile(r, req)
}

func readFileAt(r *request) (any, error) {
	req := &op.FileStreamRequest{
		OnAlloc: *onAlloc(r), Path: r.filePath(), Origin: op.OriginStart, PlainText: true,
		Offset: r.byteCount("offset"), Limit: r.byteCount("limit"),
	}
	r.require(r.param("offset") != "", "must provide an offset")
	return sendFile(r, req)
}

func sendFile(r *request, req *op.FileStreamRequest) (any, error) {
	r.out.Header().Set("X-XSS-Protection", "1; mode=block")
	return stream(r, op.StreamFile, req, textType)
}

func streamFile(r *request) (any, error) {
	req := &op.FileStreamRequest{
		OnAlloc: *onAlloc(r), Path: r.filePath(),
		Origin: r.origin(), Offset: r.byteCount("offset"), Follow: r.flagOr("follow", true),
	}
	return stream(r, op.StreamFile, req, textType)
}

func streamLogs(r *request) (any, error) {
	req := &op.LogsRequest{
		OnAlloc: *onAlloc(r), Task: r.param("task"), LogType: op.LogType(r.param("type")),
		Origin: r.origin(), Offset: r.byteCount("offset"), Follow: r.strictFlag("follow"), PlainText: r.strictFlag("plain"),
	}
	r.require(req.Task != "", "must provide task name")
	r.require(req.LogType == op.Stdout || req.LogType == op.Stderr, "must provide log type (stdout/stderr)")
	if req.PlainText {
		return stream(r, op.StreamLogs, req, "text/plain")
	}
	return stream(r, op.StreamLogs, req, jsonType)
}

func (r *request) filePath() string {
	r.require(r.param("path") != "", "must provide a file name")
	return r.param("path")
}

func (r *request) origin() op.Origin {
	origin := cmp.Or(op.Origin(r.param("origin")), op.OriginStart)
	r.require(origin == op.OriginStart || origin == op.OriginEnd, "origin must be start or end")
	return origin
}

func (r *request) byteCount(name string) int64 {
	count, err := strconv.ParseInt(cmp.Or(r.param(name), "0"), 10, 64)
	if err != nil {
		r.refuse(op.BadRequest("error parsing %s: %v", name, err))
	}
	return count
}
