package template

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/model"
)

// Renders, exits, starts and restarts of the agent come in any order. The task
// has one restart attempt for each exit of its own, so it fails if a change costs
// one. It never does, and it always ends on the newest content.
func TestRandomHistories(t *testing.T) {
	modes := []model.Template{
		{ChangeMode: model.ChangeSignal, ChangeSignal: "SIGHUP"},
		{ChangeMode: model.ChangeRun, ChangeScript: &model.ChangeScript{Command: "reload", FailOnError: true}},
		{ChangeMode: model.ChangeRestart},
		{ChangeMode: model.ChangeRestart, Envvars: true},
	}
	for seed := range 200 {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { playHistory(t, rand.New(rand.NewPCG(uint64(seed), 0)), modes[seed%len(modes)]) })
		})
	}
}

func playHistory(t *testing.T, random *rand.Rand, template model.Template) {
	span := func() time.Duration {
		return []time.Duration{0, 0, time.Millisecond, 40 * time.Millisecond, 700 * time.Millisecond, 3 * time.Second}[random.IntN(6)]
	}
	template.EmbeddedTmpl, template.DestPath, template.Splay = "V="+valueOf("a"), "local/f", span()
	r := newRig(t, &template)
	r.host.launchTime, r.host.handlerAge, r.config.Wait = span(), span(), Wait{Min: span(), Max: 5 * time.Second}
	r.task.RestartPolicy.RenderTemplates = random.IntN(4) == 0

	const change, exit, restartAgent, killAgent, killAtWrite = 0, 1, 2, 3, 4
	history := make([]int, 1+random.IntN(25))
	for i := range history {
		history[i] = []int{change, change, change, exit, restartAgent, restartAgent, killAgent, killAtWrite}[random.IntN(8)]
		if history[i] == exit {
			r.task.RestartPolicy.Attempts++
		}
	}
	r.startAgent()
	newest := 1
	for _, event := range history {
		time.Sleep(span())
		switch event {
		case change:
			newest++
			r.vars.set("a", strconv.Itoa(newest))
		case exit:
			r.crash()
		case restartAgent:
			r.startAgent()
		case killAgent:
			r.stopAgent()
		case killAtWrite:
			r.mu.Lock()
			r.fuse = 1 + random.IntN(3)
			r.mu.Unlock()
		}
	}
	r.pass(time.Minute)
	for dead := true; dead; r.pass(time.Minute) {
		select {
		case <-r.runner.Stopped():
			r.startAgent()
		default:
			r.mu.Lock()
			r.fuse, dead = 0, false
			r.mu.Unlock()
		}
	}

	must.False(t, r.state().Failed, must.Sprint(r.events()))
	must.Eq(t, model.TaskRunning, r.state().State)
	must.SliceEmpty(t, r.saved.State.Tasks[0].Debts)
	loads := r.loads()
	must.Eq(t, fmt.Sprint("V=", newest), loads[len(loads)-1], must.Sprint(r.events()))
	for i, p := range r.host.processes {
		must.Eq(t, i == len(r.host.processes)-1, p.exit == nil, must.Sprint("only the newest process lives"))
	}
}
