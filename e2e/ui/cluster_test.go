package ui

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

func TestTheMapDrainAndEligibility(t *testing.T) {
	bothWays(t, func(t *testing.T, a *harness.Agent, b *browser) {
		job := harness.Service("web", idle)
		job.TaskGroups[0].Tasks[0].Resources = &api.Resources{MemoryMB: new(77), CPU: new(55)}
		alloc := a.RunJob(job)
		b.Visit("/ui/clients")
		b.See(".node", "Memory 77 MiB of")
		b.See(".node", "CPU 55 MHz of")
		b.See(".tenants", "web 77 MiB")
		b.Choose("Status", "draining")
		b.See(".empty", "No client matches.")
		b.Choose("Status", "ready")
		b.Fill("Search by name, datacenter, pool or class", "DC1")
		b.Click(alloc.NodeName)

		b.See("[aria-label=Drivers]", "raw_exec healthy")
		b.See("[aria-label=Allocations]", alloc.ID[:8])
		b.Fill("Search attributes and metadata", "kernel.name")
		b.List("[aria-label=Attributes] dt", "kernel.name")

		b.Click("Make ineligible")
		b.Confirm("Make ineligible")
		b.See(".title", "ineligible")
		b.Click("Make eligible")
		b.See(".title", "ready")

		// A batch job holds a drain up until its deadline.
		a.RunJob(harness.Batch("slow", idle))
		b.Click("Drain")
		b.Confirm("Drain")
		b.See(".notice", "What is left is stopped in 59m")
		b.Visit("/ui/clients?status=draining")
		b.Click(alloc.NodeName)
		b.Click("Cancel the drain")
		b.See(".title", "ready")
		b.Click("Drain")
		b.Fill("Deadline in minutes", "")
		b.Click("Keep system jobs running")
		b.Confirm("Drain")
		node, _, err := a.API.Nodes().Info(alloc.NodeID, nil)
		must.NoError(t, err)
		must.Eq(t, api.DrainSpec{IgnoreSystemJobs: true}, node.DrainStrategy.DrainSpec)
		b.Click("Cancel the drain")
		b.See(".title", "ready")
		b.Click("Drain")
		b.Fill("Deadline in minutes", "0")
		b.Confirm("Drain")
		b.See("[aria-label=Events]", "Node drain complete")
		b.See("[aria-label=Capacity]", "Memory 0 B of")
	})
}

func TestEvaluationsAndServers(t *testing.T) {
	bothWays(t, func(_ *testing.T, a *harness.Agent, b *browser) {
		fits := a.RunJob(harness.Service("fits", idle))
		huge := harness.Service("huge", idle)
		huge.TaskGroups[0].Tasks[0].Resources = &api.Resources{MemoryMB: new(1 << 30)}
		a.Register(huge)
		b.Visit("/ui/evaluations?currentEval=" + fits.EvalID)
		b.See(".facts", "Job fits")
		b.Click("Close")
		b.Gone(".facts", "")
		b.Fill("Search by ID or job", "hug")
		b.Choose("Status", "complete")
		b.List("td.wide", "Could not place group")
		b.Click(b.Text("document.querySelector('td a').innerText"))
		b.See("[aria-label='Placement failures']", "1 node out of memory")

		b.ClickIn("nav", "Servers")
		b.See("tr", "leader alive healthy")
		b.See(".facts", "Can lose 0 servers")
	})
}

func TestAServerThatDiesIsShown(t *testing.T) {
	harness.DroverOnly(t)
	sharedChromium(t)
	t.Parallel()
	c := harness.StartCluster(t, 3, 0, "")
	leader := c.Leader()
	b := newBrowser(t, leader)
	b.Visit("/ui/servers")
	b.List("td[data-title=Role]", "leader", "follower", "follower")
	for _, server := range c.Servers {
		if server != leader {
			server.Kill()
			break
		}
	}
	b.See(".title", "unhealthy")
	b.See("tr", "unhealthy")
}

func TestAReaderCannotActOnTheCluster(t *testing.T) {
	a, b := openSecured(t)
	alloc := a.RunJob(harness.Service("web", idle))
	putVariable(t, a, "shared/db", "password", "hush")
	b.SignIn(tokenWith(t, a, `node { policy = "read" }
		namespace "default" {
		  capabilities = ["list-jobs", "read-job"]
		  variables {
		    path "shared/*" { capabilities = ["list", "read"] }
		  }
		}`).SecretID)

	b.Visit("/ui/allocations/" + alloc.ID)
	for _, label := range []string{"Restart", "Signal", "Stop"} {
		b.Refused(label, "alloc-lifecycle")
	}
	for _, section := range []string{"Logs", "Files"} {
		b.ClickIn(".tabs", section)
		b.See(".notice", "Permission denied")
	}
	b.Visit("/ui/clients/" + alloc.NodeID)
	b.See(".hint", "Only the jobs that your token may read")
	b.Refused("Drain", "node:write")
	b.Refused("Make ineligible", "node:write")
	b.Visit("/ui/variables/var/shared/db@default")
	b.Refused("Edit", "variables:write")
	b.Refused("Delete", "variables:destroy")
	b.Visit("/ui/variables/new?path=shared/other")
	b.Refused("Save", "variables:write")
	b.Visit("/ui/servers")
	b.See("tr", "leader")
	b.See(".facts", "Your token lacks operator:read")
}

func TestAnotherSiteCannotMakeTheBrowserAct(t *testing.T) {
	bothWays(t, func(t *testing.T, a *harness.Agent, b *browser) {
		site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<title>other</title>") }))
		defer site.Close()
		attempts := fmt.Sprintf(`Promise.allSettled([
			fetch(%q, {method: "POST", mode: "no-cors", credentials: "include", body: '{"Name": "planted"}'}),
			fetch(%q, {method: "PUT", body: '{"Items": {"k": "v"}}'}),
		]).then(() => globalThis.tried = true), undefined`, a.URL("/v1/namespace/planted"), a.URL("/v1/var/planted"))
		planted := func() []int {
			namespace, _ := a.HTTP(http.MethodGet, "/v1/namespace/planted", "")
			variable, _ := a.HTTP(http.MethodGet, "/v1/var/planted", "")
			return []int{namespace, variable}
		}

		must.NoError(t, b.do(chromedp.Navigate(site.URL), chromedp.Evaluate[chromedp.Void](attempts)))
		b.Until("globalThis.tried")
		must.Eq(t, []int{http.StatusNotFound, http.StatusNotFound}, planted())

		if a.Token == "" { // the same requests work from the agent's own pages
			b.Visit("/ui/")
			must.NoError(t, b.do(chromedp.Evaluate[chromedp.Void](attempts)))
			b.Until("globalThis.tried")
			must.Eq(t, []int{http.StatusOK, http.StatusOK}, planted())
		}
	})
}
