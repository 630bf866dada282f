package template

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/client/lifecycle"
	"github.com/drover-sched/drover/internal/model"
)

func inBubble(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

// furnish gives the task files and links to read, and returns a directory outside its allocation.
func (r *rig) furnish() (outside string) {
	outside = r.t.TempDir()
	must.NoError(r.t, os.WriteFile(filepath.Join(outside, "private"), []byte("private"), 0o644))
	must.NoError(r.t, os.Symlink(outside, filepath.Join(r.dir.Local(), "out")))
	must.NoError(r.t, os.Symlink(outside+"/private", filepath.Join(r.dir.Local(), "link")))
	must.NoError(r.t, syscall.Mkfifo(filepath.Join(r.dir.Local(), "fifo"), 0o644))
	r.write("local/source", "from "+valueOf("a"))
	r.write("local/empty", "")
	r.task.Env["OUTSIDE"] = outside
	return outside
}

func TestRendering(t *testing.T) {
	t.Setenv("HOME", "/root")
	t.Setenv("NOMAD_NAMESPACE", "other")
	for name, c := range map[string]struct {
		template   model.Template
		path, want string
	}{
		"source":             {model.Template{SourcePath: "${NOMAD_TASK_DIR}/source", DestPath: "f"}, "f", "from 1"},
		"empty source":       {model.Template{SourcePath: "local/empty", DestPath: "local/source"}, "local/source", ""},
		"delimiters":         {model.Template{EmbeddedTmpl: `[[ 1 ]]{{ x }}`, LeftDelim: "[[", RightDelim: "]]", DestPath: "f"}, "f", "1{{ x }}"},
		"new directories":    {*silent("x", "local/a/b/c"), "local/a/b/c", "x"},
		"shared directory":   {*silent("x", "${NOMAD_ALLOC_DIR}/f"), "../alloc/f", "x"},
		"absolute path":      {*silent("x", "/local/f"), "local/f", "x"},
		"a link is replaced": {*silent("x", "local/link"), "local/link", "x"},
		"so is a FIFO":       {*silent("x", "local/fifo"), "local/fifo", "x"},
		"the task's names":   {*silent(`{{ env "UP" }} {{ mustEnv "node.unique.name" }}`, "f"), "f", "../../.. node"},
		"not the agent's":    {*silent(`{{ env "HOME" }}{{ env "env.HOME" }}{{ envOrDefault "HOME" "none" }}`, "f"), "f", "none"},
		"file":               {*silent(`{{ file (printf "%s/source" (env "NOMAD_TASK_DIR")) | len }}`, "f"), "f", "45"},
		"a missing key":      {*silent(`{{ (parseJSON "{}").x }}`, "f"), "f", "<no value>"},
		"nested lookups":     {*silent(`{{ with nomadVar "a" }}{{ nomadVarExists .v.Value }}{{ end }}`, "f"), "f", "false"},
	} {
		inBubble(t, name, func(t *testing.T) {
			r := newRig(t, &c.template)
			outside := r.furnish()
			r.startAgent()
			must.Eq(t, 3, len(r.state().Events), must.Sprint(r.events()))
			must.Eq(t, model.TaskRunning, r.state().State)
			must.Eq(t, c.want, r.read(c.path))
			must.FileContains(t, outside+"/private", "private")
		})
	}
}

func TestBadTemplatesFailTheirTaskByName(t *testing.T) {
	t.Setenv("HOME", "/root")
	for cause, template := range map[string]*model.Template{
		`f: parse: template: :1: function "x" not defined`: silent("{{ x }}", "f"),
		`no entry for key "x"`:                             {EmbeddedTmpl: `{{ (parseJSON "{}").x }}`, DestPath: "f", ErrMissingKey: true},
		"both source and data":                             {EmbeddedTmpl: "x", SourcePath: "local/source", DestPath: "f"},
		"no such file":                                     {SourcePath: "local/none", DestPath: "f"},
		"not a regular file":                               {SourcePath: "local/fifo", DestPath: "f"},
		"source escapes":                                   {SourcePath: "${OUTSIDE}/private", DestPath: "f"},
		"t/local/link: path escapes":                       {SourcePath: "local/link", DestPath: "f"},
		"destination escapes":                              silent("x", "${UP}/f"),
		"escapes the allocation's":                         silent("x", "${NOMAD_ALLOC_DIR}/../../f"),
		"t/local/out: path escapes":                        silent("x", "local/out/f"),
		"outside of the task's directory":                  silent(`{{ file "../alloc/f" }}`, "f"),
		"local/out/private: path escapes":                  silent(`{{ file "local/out/private" }}`, "f"),
		"writeToFile: function is disabled":                silent(`{{ writeToFile (print (env "OUTSIDE") "/f") "" "" "644" "x" }}`, "f"),
		"spew_dump: function is disabled":                  silent(`{{ spew_dump }}`, "f"),
		"HOME is empty":                                    silent(`{{ mustEnv "HOME" }}`, "f"),
		"the task has no vault block":                      silent(`{{ secret "a/b" }}`, "f"),
		"read environment variables: f: error on line 1":   {EmbeddedTmpl: "a b", DestPath: "f", Envvars: true},
		`parsing "[redacted]"`:                             silent(`{{ with nomadVar "secret" }}{{ parseInt .v.Value }}{{ end }}`, "f"),
	} {
		inBubble(t, cause, func(t *testing.T) {
			r := newRig(t, template)
			outside := r.furnish()
			r.vars.set("secret", "hunter2")
			r.task.RestartPolicy.Attempts = 5
			r.startAgent()
			must.True(t, r.state().Failed, must.Sprint(r.events()))
			<-r.runner.Ended()
			must.StrContains(t, r.events(), "Killing: Template failed")
			must.StrContains(t, r.events(), template.DestPath+": ")
			must.StrContains(t, r.events(), cause)
			must.SliceEmpty(t, r.host.processes)
			must.FileNotExists(t, outside+"/f")
		})
	}
}

func TestWithoutTheSandbox(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, &model.Template{SourcePath: "${OUTSIDE}/private", DestPath: "local/out/f"}, silent(`{{ file "local/link" }}`, "f"))
		outside := r.furnish()
		r.config.Unconfined = true
		r.startAgent()
		must.FileContains(t, outside+"/f", "private")
		must.Eq(t, "private", r.read("f"))
	})
}

func TestModeAndOwner(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		id := os.Getuid()
		if id == 0 {
			id = 4321
		}
		r := newRig(t, &model.Template{EmbeddedTmpl: "x", DestPath: "f", Perms: "4777", Uid: &id, Gid: new(-5)}).startAgent()
		info, err := os.Stat(filepath.Join(r.dir.Path(), "f"))
		must.NoError(t, err)
		must.Eq(t, 0o777, info.Mode())
		must.Eq(t, uint32(id), info.Sys().(*syscall.Stat_t).Uid)
	})
}

func TestMissingDataHoldsTheStartBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, signalled(valueOf("a")), silent(valueOf("b"), "g")).startAgent()
		r.set("a", "2")
		r.pass(time.Hour)
		must.Eq(t, model.TaskPending, r.state().State)
		must.Eq(t, "jwt@team", r.vars.caller)
		r.set("b", "here")
		r.pass(time.Hour)
		must.Eq(t, []string{"2"}, r.loads())
		must.StrHasSuffix(t, "Directory\nTemplate: Missing: nomad.var.block(b@team.global)\nStarted: Task started by client", r.events())
	})
}

func TestAStopEndsTheWaitAndTheQueries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, signalled(valueOf("b"))).startAgent()
		r.pass(time.Second)
		must.Eq(t, 1, r.vars.waiting)
		r.runner.Want(func(wish *lifecycle.Wish) { wish.Dropped = true })
		<-r.runner.Ended()
		must.False(t, r.state().Failed)
		must.Zero(t, r.vars.waiting)
	})
}

func TestOneChangeIsOneSignal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		twin, once := signalled(valueOf("a")), signalled(valueOf("a")+valueOf("b"))
		twin.DestPath, once.DestPath, once.Once = "twin", "once", true
		r := newRig(t, twin, once, signalled(valueOf("a")+`{{ range nomadVarExists "c" | print | split "x" }}{{ end }}`))
		r.vars.set("b", "1")
		r.startAgent().pass(time.Minute)
		must.Eq(t, 2, r.vars.waiting)
		r.set("a", "2")
		r.set("c", "changes no file")
		r.startAgent().pass(time.Minute)
		must.Eq(t, []string{"1", "2"}, r.loads())
		must.Eq(t, "2 11", r.read("twin")+" "+r.read("once"))
	})
}

func TestAnIncludedFileIsFollowed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, signalled(`{{ file "part" }}`), silent(valueOf("a"), "part"))
		r.write("part", "1")
		r.startAgent().pass(time.Minute)
		r.set("a", "2")
		r.pass(filePause)
		must.Eq(t, []string{"1", "2"}, r.loads())
	})
}

func TestWaitPutsOffWritesButNotForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, signalled(valueOf("a")))
		r.config.Wait = Wait{Min: 2 * time.Second, Max: 5 * time.Second}
		r.startAgent().pass(time.Second / 2)
		var seen []string
		for n := 2; n <= 10; n++ {
			if seen = append(seen, r.read("local/f")); n < 9 {
				r.vars.set("a", fmt.Sprint(n))
			}
			r.pass(1100 * time.Millisecond)
		}
		must.Eq(t, "1 1 1 1 1 6 6 6 8", strings.Join(seen, " "))
	})
}

func TestWaitBlocks(t *testing.T) {
	block := func(least, most time.Duration) *model.WaitConfig { return &model.WaitConfig{Min: &least, Max: &most} }
	config := Config{Wait: Wait{5, 50}}
	must.Eq(t, Wait{5, 50}, config.waitFor(nil))
	must.Eq(t, Wait{0, 0}, config.waitFor(block(0, 0)))
	must.Eq(t, Wait{2, 8}, config.waitFor(&model.WaitConfig{Min: new(time.Duration(2))}))
	config.WaitBounds = &Wait{10, 20}
	must.Eq(t, Wait{10, 10}, config.waitFor(block(0, 0)))
	must.Eq(t, Wait{15, 20}, config.waitFor(block(15, 99)))
}

func TestEveryStartReadsTheEnvFiles(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		template := silent("\ufeffV=\""+valueOf("a")+"\"\r\n# a comment\r\n", "env")
		template.Envvars = true
		r := newRig(t, template)
		r.task.RestartPolicy.Attempts, r.task.Env["V"] = 2, "from the job"
		r.startAgent().set("a", "2")
		must.Eq(t, []string{"V=1"}, r.loads())
		for range 2 { // the second time, the task has removed the file
			r.crash()
			r.pass(time.Minute)
			must.Eq(t, []string{"V=2"}, r.loads())
			must.NoError(t, os.RemoveAll(filepath.Join(r.dir.Path(), "env")))
		}
	})
}

func TestRenderTemplates(t *testing.T) {
	for again, want := range map[bool]string{false: "edited", true: "1"} {
		inBubble(t, fmt.Sprint(again), func(t *testing.T) {
			r := newRig(t, signalled(valueOf("a")))
			r.task.RestartPolicy.Attempts, r.task.RestartPolicy.RenderTemplates = 1, again
			r.startAgent().write("local/f", "edited")
			r.crash()
			r.pass(time.Minute)
			must.Eq(t, []string{want}, r.loads())
			must.Eq(t, 1, r.vars.waiting)
		})
	}
}

func TestLookupsAreRetriedUpToTheLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, signalled(valueOf("a"))).startAgent()
		for _, outage := range []time.Duration{6 * time.Second, 6 * time.Second, 8 * time.Second} { // the pauses are 1, 2 and 4 s
			r.pass(time.Minute)
			must.False(t, r.state().Failed)
			r.vars.change(func() { r.vars.down = true })
			r.pass(outage)
			r.vars.change(func() { r.vars.down = false })
		}
		must.Eq(t, model.TaskDead, r.state().State)
		must.StrContains(t, r.events(), "Template failed: local/f: nomad.var.block(a@team.global): Unexpected response code: 500")
	})
}
