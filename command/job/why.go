package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/command/find"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/quote"
)

var whyCommand = cmd.Command{
	Name:     "job why",
	Synopsis: "Say why a job is not running",
	Usage:    "<job>",
	Help: `For each group that is short of its count, it gives the cause, the evidence, and the command that would help. A healthy job gets one line.

It needs read-job, and says so if it leaves out what the token may not read. The exit code is 0 whatever the answer.`,
	Args: cmd.Args{Min: 1, Max: 1},
	API:  true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c why
		f.Format(&c.format)
		return c.run
	},
}

type why struct{ format cmd.Format }

func (c *why) run(ctx context.Context, env *cmd.Env, args []string) error {
	job, err := find.Job(ctx, env, args[0])
	if err != nil {
		return err
	}
	e, err := explain(ctx, env, cmd.Value(job.Namespace), *job.ID, thorough)
	if err != nil {
		return fmt.Errorf("Error explaining job %q: %w", *job.ID, err)
	}
	if c.format.Wanted() {
		return env.Data(c.format, e)
	}
	printExplanation(env.Printer, e)
	return nil
}

// depth says whether an explanation may wait for nodes.
type depth bool

const thorough, brief depth = true, false

// explain fetches the explanation of a job that was there a moment ago.
func explain(ctx context.Context, env *cmd.Env, namespace, id string, d depth) (*model.Explanation, error) {
	query := cmd.Query(ctx, namespace)
	if d == brief {
		query.Params = map[string]string{"brief": "true"}
	}
	var e model.Explanation
	_, err := env.Client.Raw().Query("/v1/job/"+url.PathEscape(id)+"/why", &e, query)
	response, refused := errors.AsType[api.UnexpectedResponseError](err)
	switch {
	case err == nil && e.State != "":
		return &e, nil
	case refused && response.StatusCode() == http.StatusNotImplemented:
		return nil, errors.New(response.Body())
	case err != nil && (!refused || response.StatusCode() != http.StatusNotFound):
		return nil, err
	}
	// An agent without the route takes the whole path for the ID of a job.
	if _, _, err := env.Client.Jobs().Info(id, cmd.Query(ctx, namespace)); err != nil {
		return nil, err
	}
	return nil, fmt.Errorf("the agent at %s cannot explain jobs: it is Nomad's, or an older Drover's", env.Client.Address())
}

// pointToWhy suggests the command if a job is stuck, and reports whether it did. It writes to
// standard error, which scripts do not parse, and is silent if the agent cannot tell.
func pointToWhy(ctx context.Context, env *cmd.Env, namespace, id string, d depth) bool {
	e, err := explain(ctx, env, namespace, id, d)
	if err != nil || e.State != model.StandingStuck {
		return false
	}
	env.Err.Styled(cmd.Yellow, "\n%s To see why:\n  %s", e.Summary, toPaste(e, quote.Nomad("job why").Pinned(e.Namespace).Line(id)))
	return true
}

// toPaste leaves the default namespace out of a command if it is both the job's and the shell's.
// The option -namespace does not count, since the next command will not have it.
func toPaste(e *model.Explanation, command string) string {
	if e.Namespace == api.DefaultNamespace && cmp.Or(os.Getenv("NOMAD_NAMESPACE"), api.DefaultNamespace) == api.DefaultNamespace {
		return quote.Unpinned(command)
	}
	return command
}

var standingStyles = map[model.Standing]cmd.Style{
	model.StandingHealthy: cmd.Green, model.StandingWaiting: cmd.Yellow, model.StandingStuck: cmd.Red,
}

func printExplanation(out *cmd.Printer, e *model.Explanation) {
	out.Styled(standingStyles[e.State], "%s", e.Summary)
	for _, g := range e.Groups {
		if len(g.Findings) == 0 || e.State == model.StandingHealthy {
			continue
		}
		counts := fmt.Sprintf("%d of %d running", g.Running, g.Desired)
		if g.Complete > 0 {
			counts += fmt.Sprintf(", %d complete", g.Complete)
		}
		out.Heading("Group %q: %s", g.Name, counts)
		for i, f := range g.Findings {
			if i > 0 {
				out.Printf("")
			}
			printFinding(out, "  ", e, f)
		}
	}
	for _, f := range e.Findings {
		out.Printf("")
		printFinding(out, "", e, f)
	}
	if len(e.Withheld) > 0 {
		out.Heading("Left out, since the token may not read it")
		out.Printf("  - %s", strings.Join(e.Withheld, "\n  - "))
	}
}

func printFinding(out *cmd.Printer, indent string, e *model.Explanation, f *model.Finding) {
	out.Styled(standingStyles[f.State], "%s%s", indent, f.Text)
	indent += "  "
	for _, line := range f.Evidence {
		out.Printf("%s- %s", indent, line)
	}
	if f.Log != nil {
		out.Printf("%s- Its standard error ends:", indent)
		for _, line := range f.Log.Lines {
			out.Printf("%s  | %s", indent, line)
		}
	}
	for _, advice := range f.Advice {
		if advice.Command == "" {
			out.Printf("%s%s.", indent, advice.Text)
			continue
		}
		out.Printf("%s%s:", indent, advice.Text)
		out.Styled(cmd.Cyan, "%s  %s", indent, toPaste(e, advice.Command))
	}
}
