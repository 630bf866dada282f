package workload

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/drover-sched/drover/client/access"
	"github.com/drover-sched/drover/client/allocdir"
	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/client/lifecycle"
	"github.com/drover-sched/drover/client/setup"
	"github.com/drover-sched/drover/internal/chance"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

// minRenewalPause keeps a token that is always about to expire, as when clocks differ, from causing a busy loop.
const minRenewalPause = time.Second

// Identities is the step that gives a task its tokens, and renews them. It asks
// the servers only for those that the task is to see: most tasks start without any.
func (s Steps) Identities(task *setup.Task) setup.Prepare {
	var exposed []*identity
	byDefault := &identity{steps: s, task: task, spec: task.Spec.Identity}
	for _, spec := range task.Spec.AllIdentities() {
		if spec == byDefault.spec && spec != nil && (spec.Env || spec.File) {
			exposed = append(exposed, byDefault)
		} else if spec != nil && (spec.Env || spec.File) {
			exposed = append(exposed, &identity{steps: s, task: task, spec: spec})
		}
	}
	return func(ctx context.Context, start *setup.Start) error {
		start.Identity = byDefault
		for _, id := range exposed {
			if err := id.prepare(ctx, start); err != nil {
				return driver.Recoverable(fmt.Errorf("identity %q: %w", id.spec.Name, err))
			}
		}
		return nil
	}
}

// identity is one identity block of one task.
type identity struct {
	steps    Steps
	task     *setup.Task
	spec     *model.WorkloadIdentity
	renewing bool
	user     string // the task's, resolved; used only within a Change

	mu    sync.Mutex // guards token
	token model.Credential
}

func (id *identity) isDefault() bool { return id.spec.Name == model.DefaultIdentityName }

func (id *identity) current() model.Credential {
	id.mu.Lock()
	defer id.mu.Unlock()
	return id.token
}

func (id *identity) set(token model.Credential) {
	id.mu.Lock()
	defer id.mu.Unlock()
	id.token = token
}

// Token implements setup.TokenSource, for the default identity, which never expires.
func (id *identity) Token(ctx context.Context) (token model.Credential, err error) {
	// Nomad's servers send it with the allocation, and sign no other.
	if token = cmp.Or(id.current(), id.task.Alloc.SignedIdentities[id.task.Spec.Name]); token != "" {
		return token, nil
	}
	if token, err = id.sign(ctx); err == nil {
		id.set(token)
	}
	return token, err
}

func (id *identity) sign(ctx context.Context) (model.Credential, error) {
	return id.steps.Sign(ctx, op.TaskIdentity{AllocID: id.task.Alloc.ID, WorkloadIdentifier: id.task.Spec.Name, IdentityName: id.spec.Name})
}

func (id *identity) prepare(ctx context.Context, start *setup.Start) error {
	if id.current() == "" {
		kept, _ := id.keptAt().Read() // there is none before the first start, or after the host's
		id.set(model.Credential(kept))
	}
	// A running process keeps the token it has. Replacing that is a renewal, with its change mode.
	if token := id.current(); token == "" || !start.Resumed && expired(token) {
		fetch := id.sign
		if id.isDefault() {
			fetch = id.Token
		}
		token, err := fetch(ctx)
		if err != nil {
			return err
		}
		id.set(token)
	}
	err := id.task.Change(ctx, nil, 0, func() error {
		id.user = start.Env().Expand(id.task.Spec.User)
		return id.store(id.current())
	})
	if err != nil {
		return err
	}

	id.export(start)
	start.AtLaunch(func() error {
		id.export(start)
		return nil
	})
	if id.spec.TTL > 0 && !id.renewing {
		id.renewing = true
		id.task.Go(id.keepRenewing)
	}
	return nil
}

func (id *identity) export(start *setup.Start) {
	switch {
	case !id.spec.Env:
	case id.isDefault():
		start.Extras.Vars["NOMAD_TOKEN"] = string(id.current())
		start.Extras.Vars["NOMAD_UNIX_ADDR"] = "unix://" + filepath.Join(id.task.Dir.Secrets(), socketName)
	default:
		start.Extras.Vars["NOMAD_TOKEN_"+id.spec.Name] = string(id.current())
	}
}

// keptAt is the agent's own copy of the token, by which a restart of the agent is no renewal.
func (id *identity) keptAt() allocdir.File {
	file, _ := id.task.Dir.File(filepath.Join(id.task.Dir.Private(), "identity_"+id.spec.Name+".jwt")) // a name has no slash
	return file
}

// store makes token the current one, in the task's file and then in the agent's copy.
func (id *identity) store(token model.Credential) error {
	if id.spec.File {
		name := "nomad_" + id.spec.Name + ".jwt"
		if id.isDefault() {
			name = "nomad_token"
		}
		file, ok := id.task.Dir.File(cmp.Or(id.spec.Filepath, filepath.Join(id.task.Dir.Secrets(), name)))
		if !ok {
			return fmt.Errorf("filepath %q is outside the allocation's directory", id.spec.Filepath)
		}
		if err := writeFor(id.user, file, token); err != nil {
			return err
		}
	}
	id.set(token)
	return id.keptAt().Replace([]byte(token), 0o600, allocdir.Agent)
}

// writeFor writes a token so that only the task's user can read it. With no user named, the driver picks one, so all can.
func writeFor(user string, file allocdir.File, token model.Credential) error {
	if user == "" || os.Geteuid() != 0 {
		return file.Replace([]byte(token), 0o644, allocdir.Agent)
	}
	owner, err := allocdir.OwnerNamed(user)
	if err != nil {
		return err
	}
	return file.Replace([]byte(token), 0o600, owner)
}

// keepRenewing replaces the token about halfway through its life. A failure never harms the task: it is tried again.
func (id *identity) keepRenewing(ctx context.Context) {
	var owed []lifecycle.Action
	if mode := id.spec.ChangeMode; mode == model.ChangeRestart || mode == model.ChangeSignal {
		owed = []lifecycle.Action{{Mode: mode, Signal: id.spec.ChangeSignal, Reason: "Identity[" + id.spec.Name + "]: new Identity token acquired"}}
	}
	for {
		due := access.ExpiryOf(id.current()).Add(-id.spec.TTL/2 - chance.Below(id.spec.TTL/10+1))
		select {
		case <-time.After(max(time.Until(due), minRenewalPause)):
		case <-ctx.Done():
			return
		}
		token, err := id.sign(ctx)
		if err == nil {
			err = id.task.Change(ctx, owed, 0, func() error { return id.store(token) })
		}
		if err != nil && ctx.Err() == nil {
			id.task.Logger.Warn("cannot renew an identity", "identity", id.spec.Name, "error", err)
		}
	}
}

func expired(token model.Credential) bool {
	expiry := access.ExpiryOf(token)
	return !expiry.IsZero() && time.Now().After(expiry)
}
