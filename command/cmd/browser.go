package cmd

import (
	"cmp"
	"fmt"
	"net/url"
	"os/exec"
	"runtime"
	"strings"

	"github.com/hashicorp/nomad/api"
)

// WebPage is the address of a page of the web UI, below /ui/ and escaped.
type WebPage string

// The pages that list things.
const (
	JobsPage        WebPage = "jobs"
	ClientsPage     WebPage = "clients"
	ServersPage     WebPage = "servers"
	EvaluationsPage WebPage = "evaluations"
	VariablesPage   WebPage = "variables"
)

// JobPage shows a job.
func JobPage(id, namespace string) WebPage {
	return WebPage("jobs/" + url.PathEscape(id) + "@" + url.PathEscape(cmp.Or(namespace, api.DefaultNamespace)))
}

// AllocPage shows an allocation.
func AllocPage(id string) WebPage { return WebPage("allocations/" + url.PathEscape(id)) }

// NodePage shows a node.
func NodePage(id string) WebPage { return WebPage("clients/" + url.PathEscape(id)) }

// EvalPage shows an evaluation.
func EvalPage(id string) WebPage { return WebPage("evaluations?currentEval=" + url.QueryEscape(id)) }

// VariablePage shows a variable.
func VariablePage(v *api.Variable) WebPage {
	path := url.URL{Path: v.Path + "@" + cmp.Or(v.Namespace, api.DefaultNamespace)}
	return WebPage("variables/var/" + path.EscapedPath())
}

// UI declares -ui. The command then calls Env.Offer.
func (f *Flags) UI() {
	f.BoolVar(&f.ui, "ui", false, "Also open the matching page of the web UI in a browser.")
}

// URL returns where the agent serves a page. The empty page is the agent's own address, which leads to the jobs.
func (e *Env) URL(page WebPage) (string, error) {
	address := strings.TrimRight(e.Config.Address, "/")
	if !strings.HasPrefix(address, "http://") && !strings.HasPrefix(address, "https://") {
		return "", fmt.Errorf("A browser cannot reach %s: give an http or https address", address)
	}
	if page == "" {
		return address, nil
	}
	return address + "/ui/" + string(page), nil
}

// Offer opens a page if -ui asked for that. A failure does not fail the command, whose own work is done or under way.
func (e *Env) Offer(page WebPage) {
	if !e.wantsUI {
		return
	}
	address, err := e.URL(page)
	if err == nil {
		e.Err.Printf("==> Opening %s", address)
		err = Browse(address)
	}
	if err != nil {
		e.Report(err)
	}
}

// Browse starts the user's browser, and does not wait for it.
func Browse(address string) error {
	opener := "xdg-open"
	if runtime.GOOS == "darwin" {
		opener = "open"
	}
	if err := exec.Command(opener, address).Start(); err != nil {
		return fmt.Errorf("Error opening URL: %w", err)
	}
	return nil
}
