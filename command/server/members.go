package server

import (
	"context"
	"fmt"
	"maps"
	"net"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
)

var membersCommand = cmd.Command{
	Name:     "server members",
	Aliases:  []string{"server-members"},
	Synopsis: "List the servers that gossip knows",
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c members
		f.BoolVar(&c.verbose, "verbose", false, "Show each server's tags too.")
		f.BoolVar(&c.verbose, "detailed", false, "The same as -verbose.")
		f.Format(&c.format)
		f.UI()
		return c.run
	},
}

type members struct {
	verbose bool
	format  cmd.Format
}

func (c *members) run(ctx context.Context, env *cmd.Env, _ []string) error {
	pool, err := env.Client.Agent().MembersOpts(cmd.Query(ctx, ""))
	if err != nil {
		return fmt.Errorf("Error querying servers: %w", err)
	}
	env.Offer(cmd.ServersPage)
	sort.Sort(api.AgentMembersNameSort(pool.Members))
	leader, leaderErr := env.Client.Status().RegionLeader(pool.ServerRegion)
	leads := func(m *api.AgentMember) bool {
		return m.Status == "alive" && net.JoinHostPort(m.Addr, m.Tags["port"]) == leader
	}

	if c.format.Wanted() {
		for _, m := range pool.Members {
			m.Tags["Leader"] = strconv.FormatBool(leads(m))
		}
		return env.Data(c.format, pool.Members)
	}
	table := cmd.NewTable("Name", "Address", "Port", "Status", "Leader", "Protocol", "Raft Version", "Build", "Datacenter", "Region", "Tags")
	for _, m := range pool.Members {
		table.Add(m.Name, m.Addr, m.Port, m.Status, leads(m), m.ProtocolCur, m.Tags["raft_vsn"], m.Tags["build"], m.Tags["dc"], m.Tags["region"], tagList(m))
	}
	if !c.verbose {
		table = table.Without("Protocol").Without("Tags")
	}
	env.Table(table)
	if leaderErr != nil {
		return fmt.Errorf("\nError determining leaders: %w", leaderErr)
	}
	return nil
}

func tagList(m *api.AgentMember) string {
	var tags []string
	for _, name := range slices.Sorted(maps.Keys(m.Tags)) {
		tags = append(tags, name+"="+m.Tags[name])
	}
	return strings.Join(tags, ",")
}
