package job

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/command/specfile"
)

//go:embed example.nomad.hcl
var example string

//go:embed short.nomad.hcl
var shortExample string

// templatePath is where a cluster's variables hold its own examples.
const templatePath = "nomad/job-templates/"

var initCommand = cmd.Command{
	Name:     "job init",
	Aliases:  []string{"init"},
	Synopsis: "Write an example jobspec",
	Usage:    "[<file>]",
	Help:     "The job runs Redis in Docker. The file is example.nomad.hcl unless another is named. An existing file is never replaced.",
	Args:     cmd.Args{Max: 1},
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c initialize
		f.BoolVar(&c.short, "short", false, "Leave out the comments, and the blocks that it can do without.")
		f.StringVar(&c.template, "template", "", "Write the template of this `name`, from the variables below "+templatePath+".")
		f.BoolVar(&c.list, "list-templates", false, "List those templates, and write nothing.")
		f.Refuse("connect", cmd.NoConnect)
		return c.run
	},
}

type initialize struct {
	short, list bool
	template    string
}

func (c *initialize) run(ctx context.Context, env *cmd.Env, args []string) error {
	if c.list {
		return listTemplates(ctx, env)
	}
	text, err := c.text(ctx, env)
	if err != nil {
		return err
	}
	path := "example.nomad.hcl"
	if len(args) > 0 {
		path = args[0]
	}
	switch err := specfile.Create(path, text); {
	case errors.Is(err, fs.ErrExist):
		return fmt.Errorf("Job file %q already exists", path)
	case err != nil:
		return fmt.Errorf("Error writing the job file: %w", err)
	}
	env.Printf("Example job file written to %s", path)
	return nil
}

func (c *initialize) text(ctx context.Context, env *cmd.Env) (string, error) {
	if c.template != "" {
		variable, _, err := env.Client.Variables().Read(templatePath+c.template, cmd.Query(ctx, ""))
		if err != nil {
			return "", fmt.Errorf("Error reading job template %q: %w", c.template, err)
		}
		text, ok := variable.Items["template"]
		if !ok {
			return "", fmt.Errorf("The variable %q has no item named \"template\"", variable.Path)
		}
		return text, nil
	}
	if c.short {
		return shortExample, nil
	}
	return example, nil
}

func listTemplates(ctx context.Context, env *cmd.Env) error {
	variables, _, err := env.Client.Variables().PrefixList(templatePath, cmd.Query(ctx, ""))
	if err != nil {
		return fmt.Errorf("Error listing job templates: %w", err)
	}
	if len(variables) == 0 {
		return errors.New("No variables in " + templatePath)
	}
	for _, variable := range variables {
		env.Printf("%s", strings.TrimPrefix(variable.Path, templatePath))
	}
	return nil
}
