package job

import (
	"cmp"
	"context"
	"fmt"
	"net/url"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/command/find"
)

var tagGroup = cmd.Command{
	Name:     "job tag",
	Synopsis: "Name versions of a job",
	Help:     "A tagged version is kept however old it gets, and `job revert` and `job history` take its name.",
}

var tagApplyCommand = cmd.Command{
	Name:     "job tag apply",
	Synopsis: "Give a version a tag",
	Usage:    "<job>",
	Args:     cmd.Args{Min: 1, Max: 1},
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c tag
		f.StringVar(&c.name, "name", "", "The tag's `name`. Required.")
		f.StringVar(&c.description, "description", "", "A `text` to keep with the tag.")
		f.OptionalUintVar(&c.version, "version", "Tag the version with this `number`, and not the current one.")
		return c.apply
	},
}

var tagUnsetCommand = cmd.Command{
	Name:     "job tag unset",
	Synopsis: "Remove a tag",
	Usage:    "<job>",
	Args:     cmd.Args{Min: 1, Max: 1},
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c tag
		f.StringVar(&c.name, "name", "", "The tag's `name`. Required.")
		return c.unset
	},
}

const errNoTagName = cmd.UsageError("A version tag name is required")

type tag struct {
	name, description string
	version           *uint64
}

// inPath returns the tag's name as part of a URL. The api module does not escape it.
func (c *tag) inPath() string { return url.PathEscape(c.name) }

func (c *tag) apply(ctx context.Context, env *cmd.Env, args []string) error {
	if c.name == "" {
		return errNoTagName
	}
	job, err := find.Job(ctx, env, args[0])
	if err != nil {
		return err
	}
	number := cmd.Value(cmp.Or(c.version, job.Version))
	if _, err := env.Client.Jobs().TagVersion(*job.ID, number, c.inPath(), c.description, cmd.Write(ctx, cmd.Value(job.Namespace))); err != nil {
		return fmt.Errorf("Error tagging job version: %w", err)
	}
	env.Printf("Job version %d tagged with name %q", number, c.name)
	return nil
}

func (c *tag) unset(ctx context.Context, env *cmd.Env, args []string) error {
	if c.name == "" {
		return errNoTagName
	}
	job, err := find.Job(ctx, env, args[0])
	if err != nil {
		return err
	}
	if _, err := env.Client.Jobs().UntagVersion(*job.ID, c.inPath(), cmd.Write(ctx, cmd.Value(job.Namespace))); err != nil {
		return fmt.Errorf("Error removing the tag: %w", err)
	}
	env.Printf("Tag %q removed from job %q", c.name, *job.ID)
	return nil
}
