package diagnose

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/pprof"
	"runtime/trace"
	"strings"
	"sync"
	"time"

	"github.com/drover-sched/drover/internal/op"
)

// maxRecording bounds a CPU profile or a trace, which is held in memory.
const maxRecording = 5 * time.Minute

func (a *Agent) profile(ctx context.Context, req *op.ProfileRequest) ([]byte, error) {
	if !a.Profiling {
		return nil, op.ErrPermissionDenied
	}
	switch req.ReqType {
	case op.ProfileCommandLine:
		return []byte(strings.Join(os.Args, "\x00")), nil
	case op.ProfileCPU:
		return a.recorder.record(ctx, req.Seconds, pprof.StartCPUProfile, pprof.StopCPUProfile)
	case op.ProfileTrace:
		return a.recorder.record(ctx, req.Seconds, trace.Start, trace.Stop)
	case op.ProfileNamed:
		return lookUp(req)
	}
	return nil, op.NotFound("Unknown profile request type %q", req.ReqType)
}

func lookUp(req *op.ProfileRequest) ([]byte, error) {
	profile := pprof.Lookup(req.Profile)
	if profile == nil {
		return nil, op.NotFound("Pprof profile not found profile: %s", req.Profile)
	}
	if req.Profile == "heap" && req.GC > 0 {
		runtime.GC()
	}
	var out bytes.Buffer
	err := profile.WriteTo(&out, req.Debug)
	return out.Bytes(), err
}

// recorder makes callers take turns, since the runtime records for one at a time.
type recorder struct {
	once sync.Once
	turn chan struct{}
}

func (r *recorder) record(ctx context.Context, seconds int, start func(io.Writer) error, stop func()) ([]byte, error) {
	if limit := int(maxRecording.Seconds()); seconds > limit {
		return nil, op.BadRequest("seconds must be at most %d", limit)
	}
	r.once.Do(func() { r.turn = make(chan struct{}, 1) })
	select {
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	var out bytes.Buffer
	if err := start(&out); err != nil {
		return nil, err
	}
	select {
	case <-time.After(time.Duration(max(seconds, 1)) * time.Second):
	case <-ctx.Done():
	}
	stop()
	return out.Bytes(), ctx.Err()
}

func profileHeaders(req *op.ProfileRequest) map[string]string {
	headers := map[string]string{"X-Content-Type-Options": "nosniff", "Content-Type": "text/plain; charset=utf-8"}
	if req.ReqType == op.ProfileCommandLine || req.ReqType == op.ProfileNamed && req.Debug > 0 {
		return headers
	}
	name := map[op.ProfileKind]string{op.ProfileCPU: "profile", op.ProfileTrace: "trace", op.ProfileNamed: req.Profile}[req.ReqType]
	headers["Content-Type"], headers["Content-Disposition"] = "application/octet-stream", fmt.Sprintf("attachment; filename=%q", name)
	return headers
}
