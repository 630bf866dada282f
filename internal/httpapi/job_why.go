package httpapi

import (
	"errors"
	"net/http"

	"github.com/drover-sched/drover/internal/op"
)

func explainJob(r *request) (any, error) {
	reply, err := call(r, op.ExplainJob, &op.JobExplainRequest{JobID: r.id(), Brief: r.flag("brief")})
	switch {
	case errors.Is(err, op.ErrUnknownMethod):
		return nil, op.Errorf(http.StatusNotImplemented, "the servers cannot explain jobs: they are Nomad's, or an older Drover's")
	case err != nil:
		return nil, err
	case reply.Explanation == nil:
		return nil, notFound("job")
	}
	return reply.Explanation, nil
}
