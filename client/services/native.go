package services

import (
	"context"
	"errors"

	"github.com/drover-sched/drover/internal/op"
)

// Native is the servers' own catalogue.
type Native struct {
	// Servers makes calls in the node's name.
	Servers op.Caller
}

// Register implements Catalogue.
func (n Native) Register(ctx context.Context, services []Service) error {
	req := &op.ServicesRegisterRequest{}
	for _, service := range services {
		req.Services = append(req.Services, &service.ServiceRegistration)
	}
	_, err := op.RegisterServices.Call(ctx, n.Servers, req)
	return err
}

// Deregister implements Catalogue.
func (n Native) Deregister(ctx context.Context, service Service) error {
	req := &op.ServiceDeleteRequest{ID: service.ID}
	req.Namespace = service.Namespace
	if _, err := op.DeleteService.Call(ctx, n.Servers, req); !errors.Is(err, op.ErrNoSuchService) {
		return err
	}
	return nil
}
