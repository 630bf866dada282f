// Package service has the commands below `nomad service`.
package service

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
)

const noneFound = "No service registrations found"

// Commands lists the group and its commands.
var Commands = []cmd.Command{
	{
		Name:     "service",
		Synopsis: "Look up services in the built-in catalogue",
		Help:     `The catalogue has an instance for each service block with provider = "nomad" in a running allocation.`,
	},
	listCommand,
	infoCommand,
	deleteCommand,
}

var listCommand = cmd.Command{
	Name:     "service list",
	Synopsis: "List services and their tags",
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var format cmd.Format
		f.Format(&format)
		return func(ctx context.Context, env *cmd.Env, _ []string) error {
			namespaces, err := list(ctx, env)
			if err != nil {
				return err
			}
			if format.Wanted() {
				return env.Data(format, namespaces)
			}
			env.List(table(env, flatten(namespaces)), noneFound)
			return nil
		}
	},
}

func list(ctx context.Context, env *cmd.Env) ([]*api.ServiceRegistrationListStub, error) {
	namespaces, _, err := env.Client.Services().List(cmd.Query(ctx, ""))
	if err != nil {
		return nil, fmt.Errorf("Error listing service registrations: %w", err)
	}
	return namespaces, nil
}

type service struct {
	namespace, name string
	tags            []string
}

func flatten(namespaces []*api.ServiceRegistrationListStub) (services []service) {
	for _, n := range namespaces {
		for _, s := range n.Services {
			services = append(services, service{namespace: n.Namespace, name: s.ServiceName, tags: s.Tags})
		}
	}
	return services
}

func table(env *cmd.Env, services []service) cmd.Table {
	t := cmd.NewTable("Service Name", "Namespace", "Tags")
	for _, s := range services {
		t.Add(s.name, s.namespace, tagList(slices.Sorted(slices.Values(s.tags))))
	}
	slices.SortFunc(t[1:], slices.Compare)
	if env.AllNamespaces() {
		return t
	}
	return t.Without("Namespace")
}

func tagList(tags []string) string { return "[" + strings.Join(tags, ",") + "]" }

var deleteCommand = cmd.Command{
	Name:     "service delete",
	Synopsis: "Remove one instance of a service",
	Usage:    "<service_name> <service_id>",
	Help: "`service info -verbose` shows the IDs. The allocation runs on, and registers the instance again " +
		"when it changes, or when its node next connects to a server.",
	Args: cmd.Args{Min: 2, Max: 2},
	API:  true,
	Setup: func(*cmd.Flags) cmd.Run {
		return func(ctx context.Context, env *cmd.Env, args []string) error {
			if _, err := env.Client.Services().Delete(args[0], args[1], cmd.Write(ctx, "")); err != nil {
				return fmt.Errorf("Error deleting service registration: %w", err)
			}
			env.Printf("Successfully deleted service registration")
			return nil
		}
	},
}
