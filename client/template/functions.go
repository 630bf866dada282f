package template

import (
	"fmt"
	"strings"
	gotemplate "text/template"
	"time"

	"github.com/hashicorp/consul-template/dependency"

	"github.com/drover-sched/drover/client/allocdir"
	"github.com/drover-sched/drover/client/taskenv"
)

// filePause spaces the reads of a file that a template includes.
const filePause = 2 * time.Second

// printers are the functions that write to the agent's output, and are always denied.
func printers() []string { return []string{"spew_dump", "spew_printf"} }

// functions replaces those of the library that would reach the agent's environment or files, and those for Vault.
func (t *template) functions(paths layout, env taskenv.Env) gotemplate.FuncMap {
	own := func(name string) (string, bool) {
		if name == "VAULT_TOKEN" && t.followsToken {
			return t.vaultToken(), true
		}
		return env.Own(name)
	}
	return gotemplate.FuncMap{
		"secret": t.secret, "secrets": t.secrets, "pkiCert": t.pkiCert,
		"env": func(name string) string {
			value, _ := own(name)
			return value
		},
		"mustEnv": func(name string) (string, error) {
			if value, _ := own(name); value != "" {
				return value, nil
			}
			return "", fmt.Errorf("required environment variable %s is empty", name)
		},
		"envOrDefault": func(name, fallback string) string {
			if value, ok := own(name); ok {
				return value
			}
			return fallback
		},
		"file": func(path string) (string, error) { return t.include(paths, strings.TrimSpace(path)) },
	}
}

func (t *template) include(paths layout, path string) (string, error) {
	if path == "" {
		return "", nil
	}
	file, err := paths.included(path)
	if err != nil {
		return "", err
	}
	lookup := &fileLookup{file: file, stopped: make(chan struct{})}
	t.uses[lookup.String()] = lookup
	answer, _ := t.input.Brain.Recall(lookup)
	content, _ := answer.(string)
	return content, nil
}

// fileLookup is a dependency.Dependency on the content of a file.
type fileLookup struct {
	file    allocdir.File
	stopped chan struct{}
}

func (f *fileLookup) Fetch(_ *dependency.ClientSet, query *dependency.QueryOptions) (any, *dependency.ResponseMetadata, error) {
	if query.WaitIndex > 0 {
		select {
		case <-time.After(filePause):
		case <-f.stopped:
			return nil, nil, dependency.ErrStopped
		}
	}
	content, err := f.file.Read()
	return string(content), &dependency.ResponseMetadata{LastIndex: 1}, err
}

func (f *fileLookup) String() string      { return "file(" + f.file.Path + ")" }
func (f *fileLookup) Stop()               { close(f.stopped) }
func (*fileLookup) CanShare() bool        { return false }
func (*fileLookup) Type() dependency.Type { return dependency.TypeLocal }
