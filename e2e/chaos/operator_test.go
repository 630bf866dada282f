package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"syscall"
	"time"

	"github.com/hashicorp/nomad/api"
)

// act is something that the operator does, through an agent that may be down.
type act struct {
	name string
	do   func(via *api.Client, dice *rand.Rand) error
}

var acts = []act{
	{"update web", update(webJob)},
	{"update system", update(systemJob)},
	{"update batch", update(batchJob)},
	{"update jailed", update(jailedJob)},
	{"dispatch", dispatch("0")},
	{"dispatch", dispatch("0")},
	{"dispatch a failure", dispatch("1")},
	{"purge convert, whose children stay, and submit it again", func(via *api.Client, dice *rand.Rand) error {
		_ = dispatch("0")(via, dice)
		_, _, _ = via.Jobs().Deregister(convertJob, true, nil)
		return submit(via, convertJob, "")
	}},
	{"crash web", crash(webJob)},
	{"crash held", crash(heldJob)},
	{"crash retried", crash(retriedJob)},
	{"crash proxy", crash(proxyJob)},
	{"crash jailed", crash(jailedJob)},
	{"evaluate held", func(via *api.Client, _ *rand.Rand) error { return evaluate(via, heldJob, false) }},
	{"force retried", func(via *api.Client, _ *rand.Rand) error { return evaluate(via, retriedJob, true) }},
	{"submit retried", func(via *api.Client, _ *rand.Rand) error { return submit(via, retriedJob, "") }},
	{"collect garbage", func(via *api.Client, _ *rand.Rand) error { return via.System().GarbageCollect() }},
}

func submit(via *api.Client, id, version string) error {
	_, _, err := via.Jobs().Register(newJob(id, version), nil)
	return err
}

func evaluate(via *api.Client, id string, force bool) error {
	_, _, err := via.Jobs().EvaluateWithOpts(id, api.EvalOptions{ForceReschedule: force}, nil)
	return err
}

func update(id string) func(*api.Client, *rand.Rand) error {
	return func(via *api.Client, dice *rand.Rand) error { return submit(via, id, fmt.Sprint(dice.Uint32())) }
}

func dispatch(exitCode string) func(*api.Client, *rand.Rand) error {
	return func(via *api.Client, _ *rand.Rand) error {
		_, _, err := via.Jobs().Dispatch(convertJob, map[string]string{"exit": exitCode}, nil, "", nil)
		return err
	}
}

func crash(id string) func(*api.Client, *rand.Rand) error {
	return func(_ *api.Client, dice *rand.Rand) error {
		running := tasksOf(id)
		if len(running) == 0 {
			return fmt.Errorf("%s has no process", id)
		}
		oneOf(dice, running).signal(syscall.SIGKILL)
		return nil
	}
}

func outcome(err error) string {
	if err != nil {
		return fmt.Sprintf("failed: %.150v", err)
	}
	return "ok"
}

// operate goes through all the acts, again and again, whatever the answers are.
func (r *round) operate(ctx context.Context, dice *rand.Rand) {
	for {
		for _, a := range shuffled(dice, acts) {
			if !rest(ctx, between(dice, 0, 700*time.Millisecond)) {
				return
			}
			via := oneOf(dice, r.machines())
			err := a.do(via.api, rand.New(rand.NewPCG(dice.Uint64(), 0)))
			r.tell("%s, at %s: %s", a.name, via, outcome(err))
		}
	}
}

func setConfig(via *api.Client, value string) error {
	_, _, err := via.Variables().Update(&api.Variable{Path: configPath, Items: api.VariableItems{"value": value}}, nil)
	return err
}

// configure changes the templates' variable more often than a crashed task is started again.
func (r *round) configure(ctx context.Context, dice *rand.Rand) {
	for rest(ctx, between(dice, 200*time.Millisecond, time.Second)) {
		_ = setConfig(oneOf(dice, r.machines()).api, fmt.Sprint(dice.Uint32())) // another change follows
	}
}

func (r *round) submitWorkload() bool {
	via := r.servers[0].api
	ok := r.insist(func() error { return setConfig(via, "first") })
	for _, id := range workload {
		ok = ok && r.insist(func() error { return submit(via, id, "") })
	}
	return ok && r.insist(r.checkConverged)
}
