package workload

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/drover-sched/drover/client/allocdir"
	"github.com/drover-sched/drover/client/lifecycle"
	"github.com/drover-sched/drover/client/setup"
	"github.com/drover-sched/drover/client/vault"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/internal/pause"
)

// Vault is the step that gives a task with a vault block a token, and keeps it in one.
func (s Steps) Vault(task *setup.Task) setup.Prepare {
	if task.Spec.Vault == nil {
		return nil
	}
	v := &vaultToken{steps: s, task: task, block: task.Spec.Vault, stop: func() {}}
	return func(ctx context.Context, start *setup.Start) error {
		if err := v.prepare(ctx, start); err != nil {
			return lifecycle.Explain(err, lifecycle.Fatal("Vault: failed to derive vault token: "+err.Error()))
		}
		return nil
	}
}

// vaultToken is one task's part of Steps.Vault. It belongs to keep, except while prepare has stopped that.
type vaultToken struct {
	steps   Steps
	task    *setup.Task
	block   *model.Vault
	session *vault.Session
	user    string // the task's, resolved
	stop    func() // ends keep, and waits for it
}

func (v *vaultToken) prepare(ctx context.Context, start *setup.Start) (err error) {
	if v.stop(); v.session == nil {
		if err := v.open(); err != nil {
			return err
		}
	}
	v.user = start.Env().Expand(v.task.Spec.User)
	// A running process keeps the token it has. Replacing that is a change, with its change mode.
	token, _ := v.session.Token()
	if !start.Resumed && !token.Usable(time.Now()) {
		if token, err = v.login(ctx, vault.Outage); err != nil {
			return err
		}
	}
	if token.ID != "" {
		if err := v.task.Change(ctx, nil, 0, func() error { return v.store(token) }); err != nil {
			return err
		}
	}
	start.Vault = v.session
	v.export(start)
	start.AtLaunch(func() error {
		v.export(start)
		return nil
	})
	if !v.block.AllowTokenExpiration || token.ID == "" {
		v.stop = v.task.GoUntil(v.keep)
	}
	return nil
}

// open begins the session, with the token that an earlier agent left, if any.
func (v *vaultToken) open() error {
	cluster := v.steps.Vaults[v.block.Cluster]
	if cluster == nil {
		return fmt.Errorf("this client has not enabled the Vault cluster %q", v.block.Cluster)
	}
	if name := v.block.IdentityName(); !slices.ContainsFunc(v.task.Spec.Identities, func(id *model.WorkloadIdentity) bool { return id.Name == name }) {
		return fmt.Errorf("the task has no identity named %q, and the servers' vault block has no default_identity", name)
	}
	session, err := cluster.Session(v.block)
	if err != nil {
		return err
	}
	v.session = session
	var kept keptToken
	if recall(v.task, keptTokenName, &kept) {
		session.Adopt(vault.Token{ID: model.Credential(kept.ID), Lease: kept.Lease})
		session.Doubt()
	}
	return nil
}

func (v *vaultToken) export(start *setup.Start) {
	if token, _ := v.session.Token(); v.block.Env {
		start.Extras.Vars["VAULT_TOKEN"] = string(token.ID)
		if v.session.Namespace != "" {
			start.Extras.Vars["VAULT_NAMESPACE"] = v.session.Namespace
		}
	}
}

// login tries for as long as its failures are passing ones, and tells of the first.
func (v *vaultToken) login(ctx context.Context, passing func(error) bool) (vault.Token, error) {
	for failures := 0; ; failures++ {
		jwt, err := v.steps.Sign(ctx, op.TaskIdentity{
			AllocID: v.task.Alloc.ID, WorkloadIdentifier: v.task.Spec.Name, IdentityName: v.block.IdentityName(),
		})
		var token vault.Token
		if err == nil {
			token, err = v.session.Login(ctx, jwt)
		}
		if err == nil || ctx.Err() != nil || !passing(err) {
			return token, err
		}
		if failures == 0 {
			v.task.Note(ctx, lifecycle.HookMessage("Vault: cannot log in, and will keep trying: "+err.Error()))
		}
		v.task.Logger.Warn("cannot log in to Vault; trying again", "error", err)
		if !pause.For(ctx, vault.Backoff(failures)) {
			return token, ctx.Err()
		}
	}
}

// keep renews the token, and replaces it when that is no longer possible. No failure harms the task.
func (v *vaultToken) keep(ctx context.Context) {
	var owed []lifecycle.Action
	if mode := cmp.Or(v.block.ChangeMode, model.ChangeRestart); mode != model.ChangeNoop {
		owed = []lifecycle.Action{{Mode: mode, Reason: "Vault: new Vault token acquired"}}
		if mode == model.ChangeSignal {
			owed[0].Signal = v.block.ChangeSignal
		}
	}
	for failures := 0; ctx.Err() == nil; {
		if token, _ := v.session.Token(); token.ID != "" {
			if v.block.AllowTokenExpiration {
				return
			}
			if err := v.session.Hold(ctx, v.rememberLease); err != nil && ctx.Err() == nil {
				v.task.Logger.Warn("cannot renew the Vault token; logging in again", "error", err)
			}
		}
		token, err := v.login(ctx, func(error) bool { return true })
		if err == nil {
			err = v.task.Change(ctx, owed, 0, func() error { return v.store(token) })
		}
		if err == nil {
			failures = 0
		} else if ctx.Err() == nil {
			v.task.Logger.Warn("cannot replace the Vault token", "error", err)
			failures++
			pause.For(ctx, vault.Backoff(failures))
		}
	}
}

const keptTokenName = "vault_token.json"

// keptToken is the agent's own copy, by which a restart of the agent is no new login.
type keptToken struct {
	ID    string
	Lease vault.Lease
}

// store makes token the current one, in the task's file and then in the agent's copy.
func (v *vaultToken) store(token vault.Token) error {
	if !v.block.DisableFile {
		file, _ := v.task.Dir.File(filepath.Join(v.task.Dir.Secrets(), "vault_token"))
		if err := writeFor(v.user, file, token.ID); err != nil {
			return err
		}
	}
	v.session.Adopt(token)
	v.rememberLease(token)
	return nil
}

func (v *vaultToken) rememberLease(token vault.Token) {
	remember(v.task, keptTokenName, keptToken{ID: string(token.ID), Lease: token.Lease})
}

// remember keeps a value for the next agent, which can do without it at the price of asking Vault again.
func remember[T any](task *setup.Task, name string, value T) {
	file, _ := task.Dir.File(filepath.Join(task.Dir.Private(), name))
	content, err := json.Marshal(value)
	if err := cmp.Or(err, file.Replace(content, 0o600, allocdir.Agent)); err != nil {
		task.Logger.Warn("cannot keep a file for the agent's next start", "file", name, "error", err)
	}
}

// recall finds nothing before the task's first start, or after the host's.
func recall[T any](task *setup.Task, name string, into *T) bool {
	file, _ := task.Dir.File(filepath.Join(task.Dir.Private(), name))
	content, err := file.Read()
	return err == nil && json.Unmarshal(content, into) == nil
}

// readVaultSecret waits for a secret that is missing, and for Vault. A process
// that already runs has its values, so then they come from the agent's copy.
func readVaultSecret(ctx context.Context, task *setup.Task, start *setup.Start, block *model.Secret) (items map[string]string, _ error) {
	keptName := "secret_" + block.Name + ".json"
	if start.Resumed && recall(task, keptName, &items) {
		return items, nil
	}
	for failures := 0; ; failures++ {
		secret, err := start.Vault.Read(ctx, start.Env().Expand(block.Path))
		if err == nil {
			if items, err = itemsOf(secret, block.Config["engine"] == model.VaultEngineKV2); err == nil {
				remember(task, keptName, items)
			}
			return items, err
		}
		if err = start.Env().Conceal(err); errors.Is(err, vault.ErrRefused) || start.Resumed {
			return nil, err
		}
		if failures == 0 {
			text := fmt.Sprintf("Missing: secret %q: %v", block.Name, err)
			task.Note(ctx, &model.TaskEvent{Type: model.EventTemplate, DisplayMessage: text, Details: map[string]string{}})
		}
		if !pause.For(ctx, vault.Backoff(failures)) {
			return nil, ctx.Err()
		}
	}
}

func itemsOf(secret *vault.Secret, versioned bool) (map[string]string, error) {
	data := secret.Data
	if versioned {
		var ok bool
		if data, ok = data["data"].(map[string]any); !ok {
			return nil, fmt.Errorf("its engine is %q, but the path is not in a version 2 key-value store", model.VaultEngineKV2)
		}
	}
	items := map[string]string{}
	for key, value := range data {
		items[key] = fmt.Sprint(value)
	}
	return items, nil
}
