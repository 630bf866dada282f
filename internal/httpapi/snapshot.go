package httpapi

import (
	"io"
	"net/http"

	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/internal/snapshot"
)

func snapshotRoutes() []route {
	return []route{
		{http.MethodGet, "/v1/operator/snapshot", saveSnapshot},
		{http.MethodPut, "/v1/operator/snapshot", restoreSnapshot},
	}
}

func saveSnapshot(r *request) (any, error) {
	req := &op.SnapshotSaveRequest{Format: option(r, "format", snapshot.ParseFormat, "Invalid format: use drover or nomad")}
	if err := r.addOptions(req); err != nil {
		return nil, err
	}
	return nil, op.DownloadSnapshot(r.in.Context(), r.Caller, req, func(reply *op.SnapshotReply, archive io.Reader) error {
		r.out.Header().Set("Digest", reply.SnapshotChecksum)
		r.streaming = true
		r.writeHeader(http.StatusOK, "application/x-gzip")
		_, err := io.Copy(r.out, archive)
		return err
	})
}

func restoreSnapshot(r *request) (any, error) {
	req := &op.WriteRequest{}
	if err := r.addOptions(req); err != nil {
		return nil, err
	}
	reply, err := op.UploadSnapshot(r.in.Context(), r.Caller, req, r.in.Body)
	if err != nil {
		// A caller that is still sending would see a broken connection, and not the reason.
		_, _ = io.CopyN(io.Discard, r.in.Body, maxDiscarded)
		return nil, err
	}
	setMetaHeaders(r.out.Header(), op.RestoreSnapshot.Answerer, reply)
	return nil, nil
}
