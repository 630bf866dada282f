package vault

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/hashicorp/vault/api"

	"github.com/drover-sched/drover/internal/model"
)

// Token is a task's token, and how long it is good for.
type Token struct {
	ID    model.Credential
	Lease Lease
}

// Usable reports whether there is a token, and it is not known to have ended.
func (t Token) Usable(now time.Time) bool { return t.ID != "" && !t.Lease.Expired(now) }

// Session is a Vault as one task sees it. Its methods are safe for concurrent use.
type Session struct {
	// Namespace is empty for the root.
	Namespace string

	role, loginPath   string
	anonymous, client *api.Client
	doubt             chan struct{} // asks Hold to find out whether the token still works

	mu       sync.Mutex
	token    Token
	replaced chan struct{}
}

// Session returns one for a task's vault block, without a token.
func (c *Cluster) Session(block *model.Vault) (*Session, error) {
	s := &Session{
		Namespace: cmp.Or(block.Namespace, c.config.Namespace), role: cmp.Or(block.Role, c.config.Role),
		loginPath: "auth/" + c.config.AuthPath + "/login", doubt: make(chan struct{}, 1), replaced: make(chan struct{}),
	}
	var err, otherErr error
	s.anonymous, err = c.clientIn(s.Namespace)
	s.client, otherErr = c.clientIn(s.Namespace)
	return s, cmp.Or(err, otherErr)
}

// Login trades a workload identity for a token, which the session does not use before Adopt.
func (s *Session) Login(ctx context.Context, identity model.Credential) (Token, error) {
	asked := time.Now()
	answer, err := s.anonymous.Logical().WriteWithContext(ctx, s.loginPath, map[string]any{"role": s.role, "jwt": string(identity)})
	if err != nil {
		return Token{}, explain(err)
	} else if answer == nil || answer.Auth == nil || answer.Auth.ClientToken == "" {
		return Token{}, fmt.Errorf("%w %s: its answer has no token", ErrRefused, s.loginPath)
	}
	return Token{ID: model.Credential(answer.Auth.ClientToken), Lease: newLease(asked, answer.Auth.LeaseDuration, answer.Auth.Renewable)}, nil
}

// Token returns the token in use, and a channel that is closed when another takes its place.
func (s *Session) Token() (_ Token, replaced <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.token, s.replaced
}

// Adopt makes token the one in use.
func (s *Session) Adopt(token Token) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if token.ID != s.token.ID {
		s.client.SetToken(string(token.ID))
		close(s.replaced)
		s.replaced = make(chan struct{})
	}
	s.token = token
}

// Doubt has Hold renew the token now, to learn whether it has been revoked.
func (s *Session) Doubt() {
	select {
	case s.doubt <- struct{}{}:
	default:
	}
}

// Hold renews the token, and tells of each new lease. It returns when the token is
// to be replaced or ctx ends, with the error of the last renewal. No Adopt may overlap it.
func (s *Session) Hold(ctx context.Context, renewed func(Token)) error {
	token, _ := s.Token()
	err := token.Lease.hold(ctx, s.doubt, func(old Lease) (Lease, error) {
		next, err := renewToken(ctx, s.client, token.ID, old)
		if err == nil {
			token.Lease = next
			s.Adopt(token)
			renewed(token)
		}
		return next, err
	})
	if errors.Is(err, ErrRefused) {
		token.Lease = Lease{Length: 1} // long over
		s.Adopt(token)
	}
	return err
}

func renewToken(ctx context.Context, client *api.Client, id model.Credential, old Lease) (Lease, error) {
	asked := time.Now()
	answer, err := client.Auth().Token().RenewTokenAsSelfWithContext(ctx, string(id), 0)
	if err != nil {
		return old, explain(err)
	} else if answer == nil || answer.Auth == nil {
		return old, errors.New("Vault's answer to a renewal has no lease")
	}
	return old.renewed(asked, answer.Auth.LeaseDuration), nil
}

// blame explains the error of a request that was made with the token. What is
// refused to a token that has ended counts as an outage, since a new one is on its way.
func (s *Session) blame(err error) error {
	if err = explain(err); !errors.Is(err, ErrRefused) {
		return err
	}
	if token, _ := s.Token(); !token.Usable(time.Now()) {
		return errors.New("the task's Vault token has expired")
	}
	s.Doubt()
	return err
}
