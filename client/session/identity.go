package session

import (
	"context"
	"errors"

	"github.com/drover-sched/drover/internal/model"
)

// RenewIdentity has the next heartbeat, which it brings forward, ask for a new identity.
func (s *Session) RenewIdentity() {
	s.renewalAsked.Store(true)
	s.renewal.send()
}

// Identity returns the node's identity. A node that registered before its
// cluster had a key has none yet: then it asks for one, and waits briefly.
func (s *Session) Identity(ctx context.Context) (model.Credential, error) {
	s.mu.Lock()
	identity, identified := s.memory.Identity, s.identified
	s.mu.Unlock()
	if identity != "" {
		return identity, nil
	}
	s.RenewIdentity()
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	select {
	case <-identified:
		return s.recall().Identity, nil
	case <-ctx.Done():
		return "", errors.New("node does not have a JWT identity token")
	}
}
