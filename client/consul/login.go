package consul

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/hashicorp/consul/api"
	"golang.org/x/sync/singleflight"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/internal/pause"
)

const (
	// DefaultAuthMethod is the one that `nomad setup consul` makes.
	DefaultAuthMethod = "nomad-workloads"

	// loginTimeout bounds a login, with the signing before it and the wait for the token to spread.
	loginTimeout = 20 * time.Second
	spreadRetry  = 100 * time.Millisecond
)

// Logins trades workload identities for Consul's tokens, and keeps each until its
// allocation has ended. Its methods are safe for concurrent use.
type Logins struct {
	Agent *Agent
	// Dir holds the tokens, so that a restart of the agent makes no new ones and loses none.
	Dir string
	// ServiceMethod and TaskMethod name auth methods. Empty means the default.
	ServiceMethod, TaskMethod string
	Sign                      func(context.Context, op.TaskIdentity) (model.Credential, error)

	underWay singleflight.Group
}

// use acts with an identity's token, and returns it. One that Consul no longer knows is replaced.
func (l *Logins) use(ctx context.Context, identity op.TaskIdentity, act func(model.Credential) error) (model.Credential, error) {
	token, err := l.token(ctx, identity, "")
	if err != nil {
		return "", err
	}
	if err = act(token); !unknownToken(err) {
		return token, err
	}
	if token, err = l.token(ctx, identity, token); err != nil {
		return "", err
	}
	return token, act(token)
}

// Token returns an identity's token. With check it makes sure that Consul still knows it, if Consul can be asked.
func (l *Logins) Token(ctx context.Context, identity op.TaskIdentity, check bool) (model.Credential, error) {
	return l.use(ctx, identity, func(token model.Credential) error {
		if !check {
			return nil
		}
		if err := l.verify(ctx, token); unknownToken(err) {
			return err
		}
		return nil
	})
}

func unknownToken(err error) bool { return strings.Contains(answerOf(err).Body, "ACL not found") }

// token returns the one that is kept, unless that is missing or the dead one.
func (l *Logins) token(ctx context.Context, identity op.TaskIdentity, dead model.Credential) (model.Credential, error) {
	sum := sha256.Sum256(fmt.Appendf(nil, "%#v", identity))
	path := filepath.Join(l.Dir, fmt.Sprintf("%s_%x", identity.AllocID, sum[:8]))
	done := l.underWay.DoChan(path, func() (any, error) {
		if kept, _ := os.ReadFile(path); len(kept) > 0 && model.Credential(kept) != dead { // what cannot be read is got anew
			return model.Credential(kept), nil
		}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), loginTimeout) // others may be waiting for it too
		defer cancel()
		return l.login(ctx, identity, path)
	})
	select {
	case result := <-done:
		token, _ := result.Val.(model.Credential)
		return token, result.Err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

func (l *Logins) login(ctx context.Context, identity op.TaskIdentity, path string) (model.Credential, error) {
	if err := os.MkdirAll(l.Dir, 0o700); err != nil {
		return "", err
	}
	signed, err := l.Sign(ctx, identity)
	if err != nil {
		return "", fmt.Errorf("identity %q: %w", identity.IdentityName, err)
	}
	method, requester := l.TaskMethod, "nomad_task_"+identity.WorkloadIdentifier
	if identity.WorkloadType == op.WorkloadService {
		method, requester = l.ServiceMethod, "nomad_service_"+identity.InterpolatedWorkloadIdentifier
	}
	params := &api.ACLLoginParams{
		AuthMethod: cmp.Or(method, DefaultAuthMethod), BearerToken: string(signed), Meta: map[string]string{"requested_by": requester},
	}
	granted, err := call(ctx, l.Agent, l.Agent.Token(), func(client *api.Client) (*api.ACLToken, error) {
		granted, _, err := client.ACL().Login(params, nil)
		return granted, err
	})
	if err != nil {
		return "", fmt.Errorf("logging in to Consul by the auth method %q: %w", params.AuthMethod, err)
	}
	token := model.Credential(granted.SecretID)
	if err := os.WriteFile(path, []byte(token), 0o600); err != nil {
		return "", errors.Join(err, l.logout(ctx, token))
	}
	// A Consul agent that is shown a token before its server has it remembers the token as unknown for a while.
	for unknownToken(l.verify(ctx, token)) {
		if !pause.For(ctx, spreadRetry) {
			return "", errors.New("Consul granted a token that its servers do not know")
		}
	}
	return token, nil
}

func (l *Logins) verify(ctx context.Context, token model.Credential) error {
	return l.Agent.do(ctx, token, func(client *api.Client) error {
		_, _, err := client.ACL().TokenReadSelf(&api.QueryOptions{AllowStale: true})
		return err
	})
}

// logout fails only if another attempt might succeed.
func (l *Logins) logout(ctx context.Context, token model.Credential) error {
	err := l.Agent.do(ctx, token, func(client *api.Client) error {
		_, err := client.ACL().Logout(nil)
		return err
	})
	if code := answerOf(err).Code; code == http.StatusUnauthorized || code == http.StatusForbidden {
		return nil
	}
	return err
}

// Sweep gives up the tokens of the allocations that are not live.
func (l *Logins) Sweep(ctx context.Context, live func(allocID string) bool) error {
	files, _ := os.ReadDir(l.Dir) // there is none before the first login
	for _, file := range files {
		if allocID, _, _ := strings.Cut(file.Name(), "_"); live(allocID) {
			continue
		}
		path := filepath.Join(l.Dir, file.Name())
		token, err := os.ReadFile(path)
		if err == nil && len(token) > 0 {
			err = l.logout(ctx, model.Credential(token))
		}
		if err != nil {
			return err
		}
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	return nil
}
