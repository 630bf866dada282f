package ui

import (
	"strings"
	"testing"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

const greeter = `variable "greeting" {
  type = string
}
job "greeter" {
  group "group" {
    count = 1
    task "task" {
      driver = "raw_exec"
      env { GREETING = var.greeting }
      config {
        command = "/bin/sleep"
        args    = ["600"]
      }
    }
  }
}
`

func greeting(t *testing.T, a *harness.Agent) string {
	return storedJob(t, a, "greeter").TaskGroups[0].Tasks[0].Env["GREETING"]
}

func TestEditPlanAndRun(t *testing.T) {
	bothWays(t, func(t *testing.T, a *harness.Agent, b *browser) {
		b.Visit("/ui/jobs")
		b.Click("Run a job")
		misspelt := strings.Replace(greeter, "count", "cuont", 1)
		b.Fill("Jobspec", misspelt)
		b.Fill("Variables", "\ngreeting = ]")
		b.Click("Plan")
		b.See("#outcome", "Variables, line 2: ")
		b.Fill("Variables", `greeting = "hello"`)
		b.Click("Plan")
		b.See("#outcome", `Line 6: Unsupported argument; An argument named "cuont"`)
		b.Holds("Jobspec", misspelt)
		b.Click("Line 6")
		b.Until("document.activeElement.value.startsWith('cuont', document.activeElement.selectionStart)")

		b.Fill("Jobspec", greeter)
		b.Click("Plan")
		b.See("#outcome", "This creates greeter in the namespace "+b.Namespace+". group: 1 to create")
		b.Click("Run")
		b.See("[aria-label=Groups]", "1 running")
		must.Eq(t, "hello", greeting(t, a))

		b.Click("Definition")
		b.Holds("Jobspec", greeter)
		b.Holds("Variables", `greeting = "hello"`)
		b.Click("Plan")
		b.See("#outcome", "The definition does not change.")
		b.Fill("Variables", `greeting = "hi"`)
		b.See("#outcome", "Plan it again.")
		b.Gone("#outcome button", "Run")
		b.Click("Plan")
		b.See(".diff", "Env[GREETING]: hello → hi")

		// Someone else gets in between the plan and the run.
		a.Run("job", "run", "-namespace", b.Namespace, "-detach", "-var", `greeting=a "${b}"`, a.WriteFile("greeter.hcl", greeter))
		b.See(".notice", "the job is now at version 1")
		b.Click("Run")
		b.See("#outcome", "The job has changed since this plan")
		b.Holds("Variables", `greeting = "hi"`)
		must.Eq(t, `a "${b}"`, greeting(t, a))

		other := b.AnotherTab()
		other.KeepFocus()
		other.Visit("/ui/jobs/greeter@" + b.Namespace + "/definition")
		other.Click("Plan")
		other.See("#outcome", "The definition does not change.") // so its -var came through

		b.Click("Plan")
		b.Click("Run")
		b.See(".facts", "Version 2")
		must.Eq(t, "hi", greeting(t, a))
	})
}

func TestVariablesFromFilesAndFlagsPlanAsTheyRan(t *testing.T) {
	const spec = `variable "text" { type = string }
variable "untyped" {}
variable "list" {
  description = "type = string }"
  type        = list(string) # {
}
variable "anything" { default = null }
variables {
  note  = ""
  ports = { http = 1 }
  zone  = "a"
  motd  = "b"
}
job "inputs" {
  type = "batch"
  parameterized {}
  meta { all = jsonencode([var.text, var.untyped, var.list, var.anything, var.note, var.ports, var.zone, var.motd]) }
  group "group" {
    task "task" {
      driver = "raw_exec"
      config { command = "/bin/true" }
    }
  }
}`
	a, b := open(t)
	a.CommandWith([]string{"NOMAD_VAR_group=for another job"}, "job", "run", "-detach",
		"-var-file", a.WriteFile("1.hcl", "list = [\n  \"]\", // [\n]\nzone = \"${\"}\"}\"\nmotd = <<-EOT\n  zone = \"\n  EOT\n/*\nnote = 1 */\n"),
		"-var-file", a.WriteFile("2.json", `{"zone": "json", "ports": {"http": 2}}`),
		"-var-file", a.WriteFile("3.hcl", `zone = "last"`),
		"-var", `text={"a": "${b} $${c}"}`, "-var", "untyped=[1, 2]", "-var", "note=[x]",
		"-var", `list=["flag"]`, "-var", "ports={ http = 3 }", "-var", "anything=4",
		a.WriteFile("inputs.hcl", spec)).Expect(0)
	b.Visit("/ui/jobs/inputs@default/definition")
	b.Click("Plan")
	b.See("#outcome", "The definition does not change.")
}

func TestAJobWithoutASourceIsEditedAsJSON(t *testing.T) {
	a, b := open(t)
	a.Register(harness.Service("web", idle))
	b.Visit("/ui/jobs/web@default/definition")
	b.Click("Plan")
	b.See("#outcome", "The definition does not change.")
	text := b.Text("document.querySelector('textarea').value")

	b.Fill("Jobspec", "{\n\"ID\": \"web\",\noops\n}")
	b.Click("Plan")
	b.See("#outcome", "Line 3: ")
	b.Fill("Jobspec", strings.Replace(text, `"Priority": 50`, `"Priority": 5000`, 1))
	b.Click("Plan")
	b.See("#outcome .notice.bad", "priority")
	b.Fill("Jobspec", strings.Replace(text, `"MemoryMB": 64`, `"MemoryMB": 64000000`, 1))
	b.Click("Plan")
	b.See("#outcome", "1 allocation of group cannot be placed. memory: exhausted on 1 node")
	b.Click("Run")
	b.See("[data-cause=resources]", "")
}

func TestLeavingTheEditorAsksFirst(t *testing.T) {
	_, b := open(t)
	b.Visit("/ui/jobs/run")
	b.Fill("Jobspec", "half a job")
	leave := func(accept bool) {
		asked := chromedp.Events(b.ctx, page.JavascriptDialogOpening)
		b.Until("setTimeout(() => rig.click('nav', 'Jobs'))") // the question stops the page's scripts
		for _, err := range asked {
			must.NoError(t, err)
			break
		}
		_, err := chromedp.Call(b.ctx, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{Accept: accept})
		must.NoError(t, err)
	}
	leave(false)
	b.Holds("Jobspec", "half a job")
	leave(true)
	b.See("h1", "Jobs")
}
