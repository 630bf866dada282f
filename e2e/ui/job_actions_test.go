package ui

import (
	"strings"
	"testing"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

func storedJob(t *testing.T, a *harness.Agent, id string) *api.Job {
	job, _, err := a.API.Jobs().Info(id, nil)
	must.NoError(t, err)
	return job
}

func periodic(id string) *api.Job {
	job := harness.Batch(id, "true")
	job.Periodic = &api.PeriodicConfig{Specs: []string{"0 0 1 1 * 2099"}}
	return job
}

// withCanary returns a version of a job whose deployment waits for promotion, if there is a version before it.
func withCanary(id, version string) *api.Job {
	job := harness.Service(id, idle)
	job.TaskGroups[0].Update.Canary = new(1)
	job.TaskGroups[0].Tasks[0].Env = map[string]string{"VERSION": version}
	return job
}

func TestScaleStopStartAndPurge(t *testing.T) {
	bothWays(t, func(t *testing.T, a *harness.Agent, b *browser) {
		job := harness.Service("web", idle)
		job.TaskGroups[0].Scaling = &api.ScalingPolicy{Min: new(int64(1)), Max: new(int64(5)), Enabled: new(true)}
		a.Register(job)
		b.Visit("/ui/jobs/web@" + b.Namespace)
		b.See(".title", "web running")
		b.See(".why.good", "")

		b.Click("Scale")
		b.See("dialog", "Its policy allows 1 to 5.")
		b.Fill("Count", "2")
		b.Confirm("Scale")
		b.See("[aria-label=Groups]", "2 running")

		b.Click("Stop")
		b.See("dialog", "Stop web?")
		b.Confirm("Cancel")
		must.False(t, *storedJob(t, a, "web").Stop)
		b.Click("Stop")
		b.Confirm("Stop")
		b.See(".title", "web stopped")
		a.WaitForAllocs("web", api.AllocClientStatusComplete, 2)

		b.Click("Start")
		b.See(".title", "web running")
		a.WaitForAllocs("web", api.AllocClientStatusRunning, 2)
		must.True(t, *storedJob(t, a, "web").TaskGroups[0].Scaling.Enabled)

		b.ClickIn(".tabs", "Allocations")
		b.Choose("Status", "complete")
		b.List("tbody .status", "complete", "complete")
		b.ClickIn(".tabs", "Evaluations")
		b.See("tr", "job-scaling")

		b.Click("Stop")
		b.Confirm("Stop")
		b.Click("Purge")
		b.Confirm("Purge")
		b.See("main", "There are no jobs here yet.")
	})
}

func TestPromoteFailAndRevert(t *testing.T) {
	bothWays(t, func(t *testing.T, a *harness.Agent, b *browser) {
		a.Register(withCanary("web", "one"))
		b.Visit("/ui/jobs/web@" + b.Namespace)
		b.See(".title", "web running")

		a.Register(withCanary("web", "two"))
		b.See("[aria-label='Deployment of version 1']", "1 healthy")
		b.See("[data-cause=promotion]", "")

		// The servers refuse to scale now. The dialog says so, and keeps the number.
		b.Click("Scale")
		b.Fill("Count", "3")
		b.Click("Scale")
		b.See("dialog .notice", "deployment")
		b.Holds("Count", "3")
		b.Confirm("Cancel")

		b.Click("Promote")
		b.Confirm("Promote")
		b.See(".title", "web running")

		b.Click("Versions")
		b.See("[aria-label='Version 1']", "Env[VERSION]: one → two")
		b.ClickIn("[aria-label='Version 0']", "Revert")
		b.Confirm("Revert")
		b.See("[aria-label='Version 2']", "Env[VERSION]: two → one")

		b.Click("Deployments")
		b.See("[aria-label='Deployment of version 1']", "successful")
		b.ClickIn("[aria-label='Deployment of version 2']", "Fail")
		b.Confirm("Fail")
		b.See("[aria-label='Deployment of version 2'] .status", "failed")
	})
}

func TestLaunchDispatchAndStartHeldWork(t *testing.T) {
	bothWays(t, func(t *testing.T, a *harness.Agent, b *browser) {
		a.Register(periodic("backup"))
		b.Visit("/ui/jobs/backup@" + b.Namespace)
		b.See("[aria-label=Launches]", "It has launched nothing yet.")
		b.Click("Launch now")
		b.See("[aria-label=Launches]", "1 complete")

		job := parameterized("report")
		job.ParameterizedJob = &api.ParameterizedJobConfig{MetaRequired: []string{"month"}, MetaOptional: []string{"style"}}
		a.Register(job)
		b.Visit("/ui/jobs/report@" + b.Namespace)
		b.Click("Dispatch")
		b.Fill("month", "März")
		b.Fill("Payload (optional)", "ü ✓\nline")
		b.Confirm("Dispatch")
		b.See("h1", "report/dispatch-")
		child := storedJob(t, a, b.Text("document.querySelector('h1').textContent"))
		must.Eq(t, map[string]string{"month": "März"}, child.Meta)
		must.Eq(t, "ü ✓\nline", string(child.Payload))

		mended := a.WriteFile("mended", "")
		a.Register(harness.Service("fragile", "test -s "+mended+" || { echo no database >&2; exit 3; }; "+idle))
		b.Visit("/ui/jobs/fragile@" + b.Namespace)
		b.See(".why.bad [data-cause=held]", "-force-reschedule")
		b.See(".why pre", "no database")
		a.WriteFile("mended", "yes")
		b.Click("Start held work again")
		b.See(".title", "fragile running")
	})
}

func TestARevertSaysThatItStopsOrStartsTheJob(t *testing.T) {
	a, b := open(t)
	job := parameterized("report")
	for _, stop := range []bool{true, false} {
		job.Stop = &stop
		a.Register(job)
	}
	b.Visit("/ui/jobs/report@default/versions")
	b.ClickIn("[aria-label='Version 0']", "Revert")
	b.See("dialog", "this stops the job")
	b.Confirm("Revert and stop")
	b.See(".title", "report stopped")
	b.See("[aria-label='Version 2']", "current")
	b.ClickIn("[aria-label='Version 1']", "Revert")
	b.See("dialog", "this starts it")
	b.Confirm("Revert and start")
	b.See(".title", "report idle")
}

func TestALaunchIsOfferedWhereItWorks(t *testing.T) {
	a, b := open(t)
	disabled, both := periodic("disabled"), periodic("both")
	disabled.Periodic.Enabled, both.ParameterizedJob = new(false), &api.ParameterizedJobConfig{}
	a.Register(disabled)
	a.Register(both)
	for _, id := range []string{"disabled", "both"} {
		b.Visit("/ui/jobs/" + id)
		b.See("button", "Stop")
		b.Gone("button", "Launch now")
	}
	b.Visit("/ui/jobs/" + dispatch(t, a, "both"))
	b.Click("Launch now")
	b.See("[aria-label=Launches]", "1 complete")
}

func TestWhatATokenLacksIsDisabledWithTheReason(t *testing.T) {
	a, b := openSecured(t)
	a.RunJob(withCanary("web", "one"))
	stopped := parameterized("stopped")
	stopped.Stop = new(true)
	for _, job := range []*api.Job{withCanary("web", "two"), periodic("backup"), parameterized("report"), harness.Service("held", "exit 1"), stopped} {
		a.Register(job)
	}

	b.SignIn(tokenWith(t, a, `namespace "default" { policy = "read" }`).SecretID)
	for path, buttons := range map[string]string{
		"web":          "Stop=deregister-job,Scale=scale-job,Promote=promote-deployment,Fail=fail-deployment",
		"web/versions": "Revert=revert-job",
		"backup":       "Launch now=force-periodic-job",
		"report":       "Dispatch=dispatch-job",
		"held":         "Start held work again=evaluate-job",
		"stopped":      "Start=register-job,Purge=purge-job",
		"run":          "Plan=plan-job",
	} {
		b.Visit("/ui/jobs/" + path)
		for button := range strings.SplitSeq(buttons, ",") {
			label, capability, _ := strings.Cut(button, "=")
			b.Refused(label, "Your token lacks "+capability+" in the namespace default.")
		}
	}

	b.SignIn(tokenWith(t, a, `namespace "default" { capabilities = ["read-job", "parse-job", "plan-job"] }`).SecretID)
	b.Visit("/ui/jobs/run")
	b.Click("Plan")
	b.Refused("Run", "register-job")
}
