package service

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
)

var infoCommand = cmd.Command{
	Name:     "service info",
	Synopsis: "List the instances of a service",
	Usage:    "<service_name>",
	Args:     cmd.Args{Min: 1, Max: 1},
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c info
		f.Page(&c.page)
		f.Format(&c.format)
		f.Verbose(&c.Detail)
		return c.run
	},
}

type info struct {
	cmd.Detail
	page   cmd.Page
	format cmd.Format
}

func (c *info) run(ctx context.Context, env *cmd.Env, args []string) error {
	namespaces, err := list(ctx, env)
	if err != nil {
		return err
	}
	match, err := only(env, flatten(namespaces), args[0])
	if err != nil {
		return err
	}
	query := c.page.Query(ctx)
	query.Namespace = match.namespace
	instances, meta, err := env.Client.Services().Get(match.name, query)
	if err != nil {
		return fmt.Errorf("Error listing service registrations: %w", err)
	}
	if c.format.Wanted() {
		return env.Data(c.format, instances)
	}
	slices.SortStableFunc(instances, func(a, b *api.ServiceRegistration) int { return cmp.Compare(a.JobID, b.JobID) })
	c.print(env, instances)
	env.NextPage(meta)
	return nil
}

// only returns the one service that has the name, or else the one that begins with it.
func only(env *cmd.Env, services []service, prefix string) (service, error) {
	exact := slices.ContainsFunc(services, func(s service) bool { return s.name == prefix })
	services = slices.DeleteFunc(services, func(s service) bool { return !strings.HasPrefix(s.name, prefix) || exact && s.name != prefix })
	switch len(services) {
	case 0:
		return service{}, fmt.Errorf("Error listing service registrations: No service registrations with prefix %q found", prefix)
	case 1:
		return services[0], nil
	}
	return service{}, fmt.Errorf("Prefix matched multiple services\n\n%s", table(env, services))
}

func (c *info) print(env *cmd.Env, instances []*api.ServiceRegistration) {
	if !c.Verbose || len(instances) == 0 {
		t := cmd.NewTable("Job ID", "Address", "Tags", "Node ID", "Alloc ID")
		for _, s := range instances {
			t.Add(s.JobID, address(s), tagList(s.Tags), c.ID(s.NodeID), c.ID(s.AllocID))
		}
		env.List(t, noneFound)
		return
	}
	for _, s := range instances {
		env.Printf("%s\n", cmd.Pairs{
			{"ID", s.ID}, {"Service Name", s.ServiceName}, {"Namespace", s.Namespace}, {"Job ID", s.JobID}, {"Alloc ID", s.AllocID},
			{"Node ID", s.NodeID}, {"Datacenter", s.Datacenter}, {"Address", address(s)}, {"Tags", tagList(s.Tags)},
		})
	}
}

func address(s *api.ServiceRegistration) string {
	if s.Port == 0 {
		return s.Address
	}
	return net.JoinHostPort(s.Address, strconv.Itoa(s.Port))
}
