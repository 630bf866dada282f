package ui

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test"
	"github.com/shoenig/test/must"
)

// checkLooks checks the page in each colour scheme. With -artifacts, it keeps a screenshot of each.
func checkLooks(t *testing.T, b *browser, name string) {
	t.Helper()
	for _, scheme := range []string{"light", "dark"} {
		media := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, media)
		must.NoError(t, err)
		b.Until(fmt.Sprintf("matchMedia('(prefers-color-scheme: %s)').matches", scheme))
		test.NoError(t, b.do(chromedp.Evaluate[chromedp.Void](fmt.Sprintf("rig.fits(), rig.legible(%q)", scheme))))
		if flag.Lookup("test.artifacts").Value.String() == "true" {
			picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
			must.NoError(t, err)
			must.NoError(t, os.WriteFile(filepath.Join(t.ArtifactDir(), scheme+"-"+name+".png"), picture, 0o644))
		}
	}
}

func TestEveryPageSuitsAPhoneInLightAndDark(t *testing.T) {
	const long = "storefront_checkout_and_payments_gateway_europe"
	a, b := open(t)
	web := served(a, long, long)
	web.TaskGroups[0].Services[0].Name = "storefront-checkout-and-payments-gateway"
	web.TaskGroups[0].Tasks[0].Config["args"] = []string{"-c", "echo " + long + long + `| tee local/` + long + `; exec "$PROGRAM" serve-web`}
	alloc := a.RunJob(web)
	web.Meta = map[string]string{long: long}
	web.TaskGroups[0].Tasks[0].Resources.MemoryMB = new(1 << 24)
	web.TaskGroups[0].Update.Canary = new(1)
	for _, job := range []*api.Job{web, periodic("backup"), parameterized("report")} {
		a.Register(job)
	}
	dispatch(t, a, "report")
	putVariable(t, a, "apps/"+long, long, long)

	must.NoError(t, b.do(chromedp.EmulateViewport(360, 700)))
	job, allocation, variable := "jobs/"+long+"@default", "allocations/"+alloc.ID, "variables/var/apps/"+long+"@default"
	for i, page := range []struct{ path, click, last string }{
		{"jobs", "Launches of report", ".child"},
		{"jobs/run", "Plan", "#outcome button"},
		{job, "", ".why.bad, .why.warn"},
		{job, "Stop", "dialog"},
		{job + "/allocations", "", "td"},
		{job + "/deployments", "", "td"},
		{job + "/versions", "", ".diff"},
		{job + "/evaluations", "", "td"},
		{job + "/definition", "", "textarea"},
		{"jobs/backup", "", "[aria-label=Launches] .empty"},
		{"jobs/report", "Dispatch", "dialog"},
		{allocation, "", "[aria-label=Checks] td"},
		{allocation + "/logs", "", ".log"},
		{allocation + "/task/fs/local", "", "td"},
		{allocation + "/task/fs/local/" + long, "", "pre.file"},
		{"clients", "", ".tenants li"},
		{"clients/" + alloc.NodeID, "", "[aria-label=Allocations] td"},
		{"servers", "", "td"},
		{"services", "", "td"},
		{"services/" + web.TaskGroups[0].Services[0].Name + "@default", "", "td"},
		{"variables", "", "td"},
		{variable, "Show " + long, "td .verbatim"},
		{variable + "/edit", "", "textarea"},
		{"variables/new", "", "textarea"},
		{"evaluations?currentEval=" + alloc.EvalID, "", "main:has(.facts) td"},
		{"settings/tokens", "", "h1"},
		{"nowhere", "", "h1"},
	} {
		b.Visit("/ui/" + page.path)
		if page.click != "" {
			b.Click(page.click)
		}
		b.See(page.last, "")
		b.Gone(".loading", "")
		checkLooks(t, b, fmt.Sprintf("%02d", i))
	}
}
