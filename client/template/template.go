package template

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"time"

	ctconfig "github.com/hashicorp/consul-template/config"
	"github.com/hashicorp/consul-template/dependency"
	ct "github.com/hashicorp/consul-template/template"

	"github.com/drover-sched/drover/client/allocdir"
	"github.com/drover-sched/drover/client/lifecycle"
	"github.com/drover-sched/drover/client/setup"
	"github.com/drover-sched/drover/client/taskenv"
	"github.com/drover-sched/drover/client/vault"
	"github.com/drover-sched/drover/internal/model"
)

// template is one template block, resolved, and the state of its rendering.
type template struct {
	spec         *model.Template
	destination  allocdir.File
	mode         fs.FileMode
	action       lifecycle.Action
	wait         Wait
	text         *ct.Template // nil for an empty source
	input        ct.ExecuteInput
	vault        *vault.Session // nil without a vault block
	followsToken bool           // VAULT_TOKEN is the token of that block

	uses   map[string]dependency.Dependency // by its latest evaluation
	stale  bool                             // the data has changed since then
	output []byte

	written bool      // at least once
	changed time.Time // when the data first changed after the last write, or zero
	due     time.Time // when output is to be written, or zero
}

func newTemplate(config *Config, task *setup.Task, env taskenv.Env, brain *ct.Brain, spec *model.Template) (*template, error) {
	t := &template{spec: spec, action: actionOf(spec), wait: config.waitFor(spec.Wait), stale: true}
	t.input = ct.ExecuteInput{Brain: brain, Config: &ctconfig.Config{Nomad: &ctconfig.NomadConfig{Namespace: &task.Alloc.Namespace}}}
	if _, own := task.Spec.Env["VAULT_TOKEN"]; !own && task.Spec.Vault != nil {
		t.followsToken = task.Spec.Vault.Env
	}
	perms, err := strconv.ParseUint(cmp.Or(spec.Perms, "644"), 8, 12)
	if err != nil {
		return nil, t.blame(fmt.Errorf("perms %q are not octal", spec.Perms))
	}
	t.mode = fs.FileMode(perms).Perm()
	paths := layout{task: task.Dir, root: task.Root, unconfined: config.Unconfined}
	if t.destination, err = paths.destination(env.Expand(spec.DestPath)); err != nil {
		return nil, t.blame(err)
	}
	text, err := textOf(spec, paths, env)
	if err == nil && text != "" {
		t.text, err = ct.NewTemplate(&ct.NewTemplateInput{
			Contents: text, LeftDelim: spec.LeftDelim, RightDelim: spec.RightDelim, ErrMissingKey: spec.ErrMissingKey,
			ExtFuncMap: t.functions(paths, env), FunctionDenylist: append(printers(), config.Denylist...),
		})
	}
	return t, t.blame(err)
}

func textOf(spec *model.Template, paths layout, env taskenv.Env) (string, error) {
	switch {
	case spec.SourcePath == "":
		return spec.EmbeddedTmpl, nil
	case spec.EmbeddedTmpl != "":
		return "", errors.New("it has both source and data")
	}
	source, err := paths.source(env.Expand(spec.SourcePath))
	if err != nil {
		return "", err
	}
	text, err := source.Read()
	return string(text), err
}

func actionOf(spec *model.Template) lifecycle.Action {
	action := lifecycle.Action{Mode: cmp.Or(spec.ChangeMode, model.ChangeRestart)}
	switch action.Mode {
	case model.ChangeRestart:
		action.Reason = "Template with change_mode restart re-rendered"
	case model.ChangeSignal:
		action.Signal, action.Reason = spec.ChangeSignal, "Template re-rendered"
	case model.ChangeRun:
		action.Script = spec.ChangeScript
	case model.ChangeNoop:
	}
	return action
}

// blame names the template in an error, which may be nil.
func (t *template) blame(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", t.spec.DestPath, err)
}

// finished reports whether the template will never be rendered again.
func (t *template) finished() bool { return t.spec.Once && t.written }

// evaluate renders the template in memory, notes what it uses, and says when to write the result.
func (t *template) evaluate(now time.Time) error {
	t.uses, t.stale, t.output = map[string]dependency.Dependency{}, false, nil
	if t.text != nil {
		result, err := t.text.Execute(&t.input)
		if err != nil {
			return t.blame(t.redact(err))
		}
		for _, used := range result.Used.List() {
			t.uses[used.String()] = used
		}
		t.output = result.Output
	}
	if t.changed.IsZero() {
		t.changed = now
	}
	switch {
	case len(t.missing()) > 0:
		t.due = time.Time{}
	case t.written:
		t.due = t.wait.due(t.changed, now)
	default:
		t.due = now
	}
	return nil
}

// missing names the lookups that have no answer yet.
func (t *template) missing() (names []string) {
	for name, used := range t.uses {
		if _, known := t.input.Brain.Recall(used); !known {
			names = append(names, name)
		}
	}
	return names
}
