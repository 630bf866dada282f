package services

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/client/lifecycle"
	"github.com/drover-sched/drover/internal/model"
)

func consulMachine(owner string, service model.Service) lifecycle.Machine {
	m := machine(owner, service)
	for _, s := range m.Wish.Alloc.Job.TaskGroups[0].ServicesByOwner() {
		s.Provider = model.ProviderConsul
	}
	return m
}

func TestCanaryMetaLastsUntilPromotion(t *testing.T) {
	m := consulMachine("", model.Service{Name: "s", Meta: map[string]string{"is": "live"}, CanaryMeta: map[string]string{"${v}": "new-${v}"}})
	m.Wish.Alloc.DeploymentStatus = &model.AllocDeploymentStatus{Canary: true}
	must.Eq(t, map[string]string{"external-source": "nomad", "http": "new-http"}, resolve(m, false).Services[0].Consul.Definition.Meta)
	m.Wish.Alloc.DeploymentStatus.Canary = false
	must.Eq(t, map[string]string{"external-source": "nomad", "is": "live"}, resolve(m, false).Services[0].Consul.Definition.Meta)
}

func TestConsulKeepsAServiceWhoseVariablesAreOnTheirWay(t *testing.T) {
	for _, service := range []model.Service{
		{Meta: map[string]string{"k": "${later}"}},
		{TaggedAddresses: map[string]string{"wan": "${later}"}},
		{Checks: []*model.ServiceCheck{{Type: "http", Path: "/${later}"}}},
	} {
		service.Name, service.PortLabel = "s", "http"
		wanted := resolve(consulMachine("t", service), true)
		must.Eq(t, AsItIs, wanted.Services[0].Presence)
		must.SliceEmpty(t, wanted.Checks)
	}
}

func TestWhatConsulsStatesMean(t *testing.T) {
	for _, c := range []struct {
		state           State
		check           Followed
		passed, excused bool
	}{
		{state: State{"passing", ""}, passed: true},
		{state: State{"critical", "refused"}, check: Followed{WarningPasses: true, WarningExcused: true}},
		{state: State{"warning", "slow"}},
		{state: State{"warning", "slow"}, check: Followed{WarningPasses: true}, passed: true},
		{state: State{"warning", "slow"}, check: Followed{WarningExcused: true}, excused: true},
		{state: State{"critical", ""}, excused: true},
		{state: State{"critical", taskIsDown}, excused: true},
		{excused: true},
	} {
		must.Eq(t, lifecycle.Checked{Passed: c.passed, Excused: c.excused}, Check{Consul: &c.check}.outcome(c.state), must.Sprint(c))
	}
}

func TestScriptOutcomes(t *testing.T) {
	for _, c := range []struct {
		prints string
		code   int
		err    error
		hangs  bool
		want   State
	}{
		{prints: strings.Repeat("x", 2*maxScriptOutput), want: State{"passing", strings.Repeat("x", maxScriptOutput)}},
		{code: 1, prints: "slow", want: State{"warning", "slow"}},
		{code: 2, want: State{"critical", "exit status 2"}},
		{hangs: true, want: State{"critical", "the script did not end within 1s"}},
		{err: errors.New("no such file"), want: State{"critical", "no such file"}},
		{err: driver.ErrNotRunning},
		{err: driver.Recoverable(errors.New("the engine is away"))},
	} {
		synctest.Test(t, func(t *testing.T) {
			checker := NewChecker(nil, nil, func(ctx context.Context, _ string, command driver.Command) (driver.Exit, error) {
				if fmt.Fprint(command.Stderr, c.prints); c.hangs {
					<-ctx.Done()
					return driver.Exit{}, ctx.Err()
				}
				return driver.Exit{Code: c.code}, c.err
			})
			state, ran := checker.runScript(t.Context(), Check{Timeout: time.Second, Consul: &Followed{Script: &Script{}}})
			must.Eq(t, c.want, state)
			must.Eq(t, c.want != State{}, ran)
		})
	}
}

func TestAnAuditMendsAndEvictsOnlyWhatItIsSureOf(t *testing.T) {
	withRegistrar(t, func(t *testing.T, r *Registrar, c *slowCatalogue) {
		<-r.Want("a", []Service{instance("up", 1, Present), instance("${unsure}", 1, AsItIs)})
		c.with(func() { c.ports = map[string]int{"unknown": 7} })
		r.Mend(func(Service) bool { return false })
		r.Evict("a", "unknown")
		must.Eq(t, map[string]int{"up": 1, "unknown": 7}, c.settled())

		<-r.Want("a", []Service{instance("up", 1, Present)})
		r.Evict("a", "unknown")
		r.Evict("a", "up")
		must.Eq(t, map[string]int{"up": 1}, c.settled())
	})
}
