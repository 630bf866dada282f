package job

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/command/monitor"
	"github.com/drover-sched/drover/command/view"
)

var runCommand = cmd.Command{
	Name:     "job run",
	Aliases:  []string{"run"},
	Synopsis: "Start a job, or update it",
	Usage:    "<path>",
	Help: pathHelp + `

The command follows the job until it is placed and, if it has a deployment, until that ends. Interrupting it does not stop the job.

The exit code is 0 on success, 2 if a job without a deployment could not all be placed, and 1 for any other failure.`,
	Args: cmd.Args{Min: 1, Max: 1},
	API:  true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c run
		c.spec.declare(f)
		f.OptionalUintVar(&c.checkIndex, "check-index", "Go ahead only if the job's modify `index` is still the one that job plan gave. 0 means that the job must be new.")
		f.BoolVar(&c.detach, "detach", false, "Print the evaluation's ID and return at once.")
		f.BoolVar(&c.output, "output", false, "Print the job as JSON, and submit nothing.")
		f.IntVar(&c.options.EvalPriority, "eval-priority", 0, "Schedule this change at another `priority` than the job's.")
		f.BoolVar(&c.options.PreserveCounts, "preserve-counts", false, "Keep the counts that the groups have now.")
		f.BoolVar(&c.options.PreserveResources, "preserve-resources", false, "Keep the resources that the tasks have now.")
		f.Refuse("policy-override", cmd.Enterprise)
		f.RefuseValue("consul-namespace", cmd.Enterprise)
		f.Verbose(&c.Detail)
		f.UI()
		return c.run
	},
}

type run struct {
	cmd.Detail
	spec           spec
	options        api.RegisterOptions
	checkIndex     *uint64
	detach, output bool
}

func (c *run) run(ctx context.Context, env *cmd.Env, args []string) error {
	parsed, err := c.spec.load(ctx, env, args[0])
	if err != nil {
		return err
	}
	if c.output {
		return printRequest(env, parsed.Job)
	}
	c.options.Submission = parsed.Submission
	c.options.EnforceIndex, c.options.ModifyIndex = c.checkIndex != nil, cmd.Value(c.checkIndex)
	reply, _, err := env.Client.Jobs().RegisterOpts(parsed.Job, &c.options, cmd.Write(ctx, ""))
	if err != nil {
		return explainRefusal(err)
	}
	printWarnings(env.Printer, reply.Warnings)
	env.Offer(cmd.JobPage(cmd.Value(parsed.Job.ID), cmp.Or(cmd.Value(parsed.Job.Namespace), env.Config.Namespace)))
	if reply.EvalID != "" && !c.detach {
		return c.follow(ctx, env, reply.EvalID)
	}

	env.Printf("Job registration successful")
	if next := nextLaunch(parsed.Job, time.Now()); !next.IsZero() {
		env.Printf("Approximate next launch time: %s", view.Upcoming(next, time.Now()))
	}
	if reply.EvalID != "" {
		env.Printf("Evaluation ID: %s", reply.EvalID)
	}
	return nil
}

// follow monitors the job, and points to `job why` the first time that it is found stuck.
func (c *run) follow(ctx context.Context, env *cmd.Env, evalID string) error {
	pointed := false
	return monitor.Monitor{Env: env, Detail: c.Detail, Stalled: func(namespace, jobID string) bool {
		if pointed {
			return false
		}
		pointed = pointToWhy(ctx, env, namespace, jobID, thorough)
		return pointed
	}}.Eval(ctx, evalID)
}

// printRequest keeps the fields in the API's order, unlike -json.
func printRequest(env *cmd.Env, job *api.Job) error {
	encoder := json.NewEncoder(env.Raw.Out)
	encoder.SetIndent("", "    ")
	return encoder.Encode(struct{ Job *api.Job }{job})
}

func explainRefusal(err error) error {
	if response, ok := errors.AsType[api.UnexpectedResponseError](err); ok {
		// The API marks a stale -check-index only by this text.
		if start := strings.Index(response.Body(), api.RegisterEnforceIndexErrPrefix); start >= 0 {
			return fmt.Errorf("%s\nJob not updated", response.Body()[start:])
		}
	}
	return fmt.Errorf("Error submitting job: %w", err)
}
