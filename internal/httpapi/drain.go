package httpapi

import (
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

func drainRoutes() []route {
	return []route{
		put("/v1/node/{id}/drain", op.UpdateDrain, drainChange, whole),
		put("/v1/node/{id}/eligibility", op.UpdateEligibility, eligibilityChange, whole),
	}
}

func drainChange(r *request) *op.DrainRequest {
	sent := body[struct {
		DrainSpec    *model.DrainSpec
		MarkEligible bool
		Meta         map[string]string
	}](r)
	req := &op.DrainRequest{NodeID: r.id(), MarkEligible: sent.MarkEligible, Meta: sent.Meta}
	if sent.DrainSpec != nil {
		req.DrainStrategy = &model.DrainStrategy{DrainSpec: *sent.DrainSpec}
	}
	return req
}

func eligibilityChange(r *request) *op.EligibilityRequest {
	req := body[op.EligibilityRequest](r)
	req.NodeID = r.id()
	return req
}
