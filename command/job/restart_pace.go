package job

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/command/monitor"
)

// pace is how `job restart` goes from one batch to the next.
type pace struct {
	size    int
	percent bool // size is a share of the allocations

	wait    time.Duration
	askWait bool

	failFast bool
	yes      bool
}

func (p *pace) declare(f *cmd.Flags) {
	p.size = 1
	f.Func("batch-size", "Take this `number` of allocations at once, or a percentage of them such as 25%, rounded up. Default: 1.", p.setSize)
	f.Func("batch-wait", "Wait for this `duration` between batches. With ask, the command asks each time, and takes a duration as an answer.", p.setWait)
	f.Func("on-error", "After a batch with errors, `ask` whether to go on, which is the default, or fail.", p.setOnError)
	f.BoolVar(&p.yes, "yes", false, "Ask no questions, and go on.")
}

func (p *pace) setSize(text string) (err error) {
	text, p.percent = strings.CutSuffix(text, "%")
	if p.size, err = strconv.Atoi(text); err != nil || p.size < 1 {
		return errors.New("it must be a whole number or a percentage, greater than zero")
	}
	return nil
}

func (p *pace) setWait(text string) error {
	wait, err := time.ParseDuration(text)
	if text != "ask" && (err != nil || wait < 0) {
		return errors.New(`it must be a duration such as 10s, or "ask"`)
	}
	p.wait, p.askWait = wait, text == "ask"
	return nil
}

func (p *pace) setOnError(text string) error {
	if text != "ask" && text != "fail" {
		return errors.New(`valid options are "ask" and "fail"`)
	}
	p.failFast = text == "fail"
	return nil
}

// check refuses, before anything is restarted, to ask questions that nobody can answer.
func (p *pace) check(interactive bool) error {
	const cause = ` value "ask": "ask" cannot be used when terminal is not interactive. Pass -yes`
	switch {
	case p.yes || interactive:
		return nil
	case p.askWait:
		return cmd.UsageError("Invalid -batch-wait" + cause + ", or a duration.")
	case !p.failFast:
		return cmd.UsageError("Invalid -on-error" + cause + ", or -on-error=fail.")
	}
	return nil
}

func (p *pace) batchSize(total int) int {
	if p.percent {
		return (total*min(p.size, 100) + 99) / 100
	}
	return p.size
}

// proceed reports, once it is time for the next batch, whether there is to be one.
func (p *pace) proceed(ctx context.Context, m monitor.Monitor, failures []error) bool {
	failed := len(failures) > 0
	if failed && p.failFast {
		return false
	}
	if failed && !p.yes {
		m.Env.Report(errors.New(listFailures(failures)))
	}
	if (failed || p.askWait) && !p.yes && !p.ask(m.Env) {
		return false
	}
	if p.wait > 0 {
		m.Headline("Waiting %s before restarting the next batch", p.wait)
	}
	select {
	case <-time.After(p.wait):
		return true
	case <-ctx.Done():
		return false
	}
}

// ask repeats its question until the answer is clear, or the input ends.
func (p *pace) ask(env *cmd.Env) bool {
	for {
		answer, ok := env.Ask("Proceed with the next batch? [y/n/<duration to wait from now on>]")
		switch {
		case !ok, answer == "n", answer == "no":
			return false
		case answer == "y", answer == "yes", p.setWait(answer) == nil:
			return true
		}
	}
}
