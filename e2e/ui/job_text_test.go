package ui

import (
	"net/url"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

func TestMarkupInAJobStaysText(t *testing.T) {
	const (
		markup = `<img src=x onerror="document.title=1"><marquee>&amp;`
		id     = `<marquee>?a#b%41&"`
	)
	a, b := open(t)
	job := harness.Service(id, "echo '"+markup+"' >&2; exit 1")
	job.Name, job.TaskGroups[0].Name = new(markup), new("<marquee>group")
	job.UI = &api.JobUIConfig{Description: markup, Links: []*api.JobUILink{
		{Label: "script", URL: "javascript:document.title=1"}, {Label: markup, URL: "https://docs.example/"},
	}}
	a.Register(job)
	job.Meta = map[string]string{markup: markup}
	a.Register(job)

	isText := func(selector, text string) {
		t.Helper()
		b.See(selector, text)
		b.Until("!document.querySelector('marquee, main img, [href^=javascript]')")
	}
	b.Visit("/ui/jobs")
	b.Fill("Search jobs", "?a#b%41")
	isText("tr", markup+" "+id)
	b.Click(markup)
	for _, selector := range []string{"h1", "p.verbatim", ".facts a", ".pairs dt", ".pairs dd", ".why pre"} {
		isText(selector, markup)
	}
	isText("[aria-label=Allocations]", "<marquee>group")
	b.Click("Versions")
	isText(".diff ins", markup)
	b.Click("Stop")
	isText("dialog", markup)
	b.Confirm("Stop")
	isText(".toast", markup)
	must.True(t, *storedJob(t, a, id).Stop)

	b.Visit("/ui/jobs/" + url.PathEscape(markup) + "@default")
	isText(".notice", "There is no job "+markup)

	// A name without spaces must not widen the page either.
	must.NoError(t, b.do(chromedp.EmulateViewport(360, 700)))
	address := "/ui/jobs/" + url.PathEscape(id) + "@default"
	for path, last := range map[string]string{"/ui/jobs": "td", address: ".why", address + "/versions": ".diff", address + "/definition": "textarea"} {
		b.Visit(path)
		b.See(last, "")
		b.until("rig.fits()")
	}
}

func TestNomadsLinksLeadToTheJob(t *testing.T) {
	a, b := open(t)
	a.Run("namespace", "apply", "team")
	elsewhere := parameterized("web")
	elsewhere.Namespace = new("team")
	for _, job := range []*api.Job{harness.Service("web", idle), elsewhere, parameterized("run"), parameterized("me@home"), parameterized("a/versions")} {
		a.Register(job)
	}
	child := dispatch(t, a, "me@home")

	for _, c := range []struct{ address, name, selector, text string }{
		{"web", "web", ".facts", "Namespace default"},
		{"web@default/", "web", ".facts", "Namespace default"},
		{"web@team", "web", ".facts", "Namespace team"},
		{"web%40team", "web", ".facts", "Namespace team"},
		{"web?namespace=team", "web", ".facts", "Namespace team"},
		{"web@team/dispatch", "web", "button", "Dispatch"},
		{"web@default/versions", "web", ".tabs [aria-current]", "Versions"},
		{"web/evaluations", "web", ".tabs [aria-current]", "Evaluations"},
		{"web@default/clients", "web", ".tabs [aria-current]", "Allocations"},
		{"web@default/group", "web", "td", "group[0]"},
		{"run@default", "run", ".tabs [aria-current]", "Overview"},
		{"a/versions@default", "a/versions", ".tabs [aria-current]", "Overview"},
		{"me@home@default/definition", "me@home", ".tabs [aria-current]", "Definition"},
		{child + "@default", child, ".trail", "me@home"},
		{url.QueryEscape(child) + "@default", child, ".trail", "me@home"},
	} {
		b.Visit("/ui/jobs/" + c.address)
		b.See(c.selector, c.text)
		b.List("h1", c.name)
	}
	b.Visit("/ui/nowhere")
	b.See("h1", "No such page")
}
