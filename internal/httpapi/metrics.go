package httpapi

import (
	"context"
	"net/http"

	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/internal/telemetry"
)

const prometheusType = "text/plain; version=0.0.4; charset=utf-8; escaping=underscores"

// Metrics is the agent's own metrics. As in Nomad, reading them needs no token.
type Metrics interface {
	Summary(ctx context.Context) *telemetry.Summary
	// Prometheus returns false if that format is switched off.
	Prometheus(ctx context.Context) ([]byte, bool)
}

func metricsRoutes() []route {
	return []route{{http.MethodGet, "/v1/metrics", showMetrics}}
}

func showMetrics(r *request) (any, error) {
	if r.param("format") != "prometheus" {
		return struct {
			*telemetry.Summary
			PrecisionGauges [0]struct{} // which Nomad also has none of
		}{Summary: r.Metrics.Summary(r.in.Context())}, nil
	}
	text, enabled := r.Metrics.Prometheus(r.in.Context())
	if !enabled {
		return nil, op.Errorf(http.StatusUnsupportedMediaType, "Prometheus is not enabled")
	}
	r.writeBody(http.StatusOK, prometheusType, text)
	return nil, nil
}
