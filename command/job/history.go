package job

import (
	"context"
	"fmt"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/command/find"
)

var historyCommand = cmd.Command{
	Name:     "job history",
	Synopsis: "List a job's versions, and how they differ",
	Usage:    "<job>",
	Args:     cmd.Args{Min: 1, Max: 1},
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c history
		f.BoolVar(&c.options.Diffs, "p", false, "Show how each version differs from the one before.")
		f.StringVar(&c.options.DiffTag, "diff-tag", "", "With -p, compare each with the version that has this `tag`.")
		f.OptionalUintVar(&c.options.DiffVersion, "diff-version", "With -p, compare each with the version that has this `number`.")
		f.BoolVar(&c.full, "full", false, "Show each version's whole definition.")
		f.OptionalUintVar(&c.version, "version", "Show only the version with this `number`.")
		f.Format(&c.format)
		return c.run
	},
}

type history struct {
	format  cmd.Format
	options api.VersionsOptions
	version *uint64
	full    bool
}

func (c *history) run(ctx context.Context, env *cmd.Env, args []string) error {
	switch tag, number := c.options.DiffTag != "", c.options.DiffVersion != nil; {
	case c.format.Wanted() && (c.options.Diffs || c.full):
		return cmd.UsageError("-json and -t cannot be used with -p or -full")
	case tag && number:
		return cmd.UsageError("-diff-tag and -diff-version cannot be used together")
	case (tag || number) && !c.options.Diffs:
		return cmd.UsageError("-diff-tag and -diff-version can only be used with -p")
	}
	job, err := find.Job(ctx, env, args[0])
	if err != nil {
		return err
	}
	versions, err := readVersions(ctx, env, job, c.options, c.version)
	if err != nil {
		return err
	}
	if c.format.Wanted() {
		return c.printData(env, versions)
	}
	for i, v := range versions {
		if i > 0 {
			env.Line()
		}
		if err := c.print(env, v); err != nil {
			return err
		}
	}
	return nil
}

func (c *history) printData(env *cmd.Env, versions []version) error {
	var jobs []*api.Job
	for _, v := range versions {
		jobs = append(jobs, v.job)
	}
	if c.version != nil {
		return env.Data(c.format, jobs[0])
	}
	return env.Data(c.format, jobs)
}

func (c *history) print(env *cmd.Env, v version) error {
	var p cmd.Pairs
	p.Add("Version", cmd.Value(v.job.Version))
	p.Add("Stable", cmd.Value(v.job.Stable))
	p.Add("Submit Date", cmd.Time(time.Unix(0, cmd.Value(v.job.SubmitTime))))
	tag := cmd.Value(v.job.VersionTag)
	p.AddIf(tag.Name != "", "Tag Name", tag.Name)
	p.AddIf(tag.Description != "", "Tag Description", tag.Description)
	p.AddIf(v.diff != nil, "Diff", cmd.Blank)
	env.Pairs(p)
	if v.diff != nil {
		diffPrinter{Printer: env.Printer}.job(v.diff)
	}
	if !c.full {
		return nil
	}
	env.Printf("Full        = JSON Job:")
	return env.Data(cmd.Format{JSON: true}, v.job)
}

// version is one version of a job, with its diff if that was asked for and there is one.
type version struct {
	job  *api.Job
	diff *api.JobDiff
}

// readVersions returns a job's versions, newest first, or just the one numbered only.
func readVersions(ctx context.Context, env *cmd.Env, job *api.Job, options api.VersionsOptions, only *uint64) ([]version, error) {
	jobs, diffs, _, err := env.Client.Jobs().VersionsOpts(*job.ID, &options, cmd.Query(ctx, cmd.Value(job.Namespace)))
	if err != nil {
		return nil, fmt.Errorf("Error retrieving job versions: %w", err)
	}
	var versions []version
	for i, job := range jobs {
		v := version{job: job}
		if i < len(diffs) && cmd.Value(diffs[i]).Type != same {
			v.diff = diffs[i]
		}
		if only == nil || *only == cmd.Value(job.Version) {
			versions = append(versions, v)
		}
	}
	if only != nil && len(versions) == 0 {
		return nil, fmt.Errorf("Job %q has no version %d", *job.ID, *only)
	}
	return versions, nil
}
