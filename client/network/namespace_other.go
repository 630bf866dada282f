//go:build !linux

package network

import (
	"context"
	"errors"

	"github.com/drover-sched/drover/client/driver"
)

type namespaces struct{}

func possible() bool { return false }

func (namespaces) MakeNetwork(context.Context, driver.Owner, string) (string, error) {
	return "", errors.New("that needs Linux")
}

func (namespaces) FindNetwork(context.Context, string) (string, error) {
	return "", driver.ErrNoNetwork
}

func (namespaces) DestroyNetwork(context.Context, string) error { return nil }
