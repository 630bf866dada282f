package debug

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
)

var debugCommand = cmd.Command{
	Name:     "operator debug",
	Aliases:  []string{"debug"},
	Synopsis: "Gather the cluster's state, logs and profiles into an archive",
	Help: `Ctrl-C ends the capture early, and keeps what it has. What cannot be read is reported, and its file holds the error.

With ACLs, the token needs node:read to start. To get everything it also needs agent:write, operator:read and read-job in all namespaces. Without ACLs, profiles need enable_debug.`,
	API: true,
	Setup: func(f *cmd.Flags) cmd.Run {
		c := &capture{flags: f.FlagSet}
		f.DurationVar(&c.duration, "duration", 5*time.Minute, "Capture for this `duration`.")
		f.DurationVar(&c.interval, "interval", 30*time.Second, "Read the cluster's state once in this `duration`.")
		f.DurationVar(&c.profileLength, "pprof-duration", time.Second, "Record each CPU profile and trace for this `duration`.")
		f.DurationVar(&c.profileInterval, "pprof-interval", 30*time.Second, "Take profiles once in this `duration`.")
		f.StringVar(&c.level, "log-level", "TRACE", "Capture logs down to this `level`.")
		f.BoolVar(&c.located, "log-include-location", true, "Add the source file and line to each log entry.")
		f.BoolVar(&c.logFile, "log-file-export", false, "Also capture each agent's log_file.")
		f.DurationVar(&c.lookback, "log-lookback", 0, "Also capture this `duration` of the journal of each agent's unit nomad.")
		f.StringVar(&c.topics, "event-topic", "none", "Capture the events of these `topics`, such as Job:web,Node, or \"all\".")
		f.Uint64Var(&c.eventIndex, "event-index", 0, "Start the events at this `index`.")
		f.StringVar(&c.nodeIDs, "node-id", "all", "Capture the clients whose IDs start with these `prefixes`, separated by commas.")
		f.StringVar(&c.nodeClass, "node-class", "", "Capture only clients of this `class`.")
		f.UintVar(&c.maxNodes, "max-nodes", 10, "Capture at most this `number` of clients, or all if it is 0.")
		f.StringVar(&c.serverIDs, "server-id", "all", "Capture the servers with these `names`, separated by commas, or \"leader\".")
		f.BoolVar(&c.stale, "stale", false, "Let any server answer, as is needed while there is no leader.")
		f.StringVar(&c.output, "output", "", "Leave a directory below this `path`, in place of an archive.")
		f.BoolVar(&c.verbose, "verbose", false, "Name each file as it is written.")
		c.consul.declare(f)
		c.vault.declare(f)
		return c.run
	},
}

// capture is one run of operator debug.
type capture struct {
	flags *flag.FlagSet

	duration, interval, profileLength, profileInterval, lookback time.Duration
	level, topics, nodeIDs, nodeClass, serverIDs, output         string
	located, logFile, stale, verbose                             bool
	eventIndex                                                   uint64
	maxNodes                                                     uint
	consul                                                       consulFlags
	vault                                                        vaultFlags

	client    *api.Client
	namespace string
	bundle    *bundle
}

func (c *capture) check() error {
	intervalSet := false
	c.flags.Visit(func(f *flag.Flag) { intervalSet = intervalSet || f.Name == "interval" })
	switch {
	case c.duration <= 0 || c.interval <= 0 || c.profileLength <= 0 || c.profileInterval <= 0 || c.lookback < 0:
		return cmd.UsageError("Durations and intervals must be above zero")
	case intervalSet && c.interval > c.duration:
		return cmd.UsageError(fmt.Sprintf("Error parsing interval: %s is greater than duration %s", c.interval, c.duration))
	case c.logFile && c.lookback > 0:
		return cmd.UsageError("Give -log-file-export or -log-lookback, not both")
	case hclog.LevelFromString(c.level) == hclog.NoLevel:
		return cmd.UsageError("Unknown log level: " + c.level)
	case slices.ContainsFunc(items(c.topics), func(topic string) bool { return strings.Count(topic, ":") > 1 }):
		return cmd.UsageError("Each -event-topic must be a topic, or topic:key")
	}
	c.profileLength = min(c.profileLength, c.duration)
	c.profileInterval = max(c.profileInterval, c.profileLength)
	return nil
}

func (c *capture) run(ctx context.Context, env *cmd.Env, _ []string) error {
	if err := c.check(); err != nil {
		return err
	}
	c.client, c.namespace = env.Client, cmp.Or(env.Config.Namespace, api.AllNamespacesNamespace)
	clients, err := c.chooseClients(ctx, env)
	if err != nil {
		return err
	}
	servers, err := c.chooseServers(ctx)
	if err != nil {
		return err
	}
	others, err := c.integrations()
	if err != nil {
		return err
	}
	name := "nomad-debug-" + time.Now().UTC().Format("2006-01-02-150405Z")
	if c.bundle, err = newBundle(env, c.output, name, c.verbose); err != nil {
		return err
	}

	env.Printf("Starting debugger...\n")
	env.Printf("%s", cmd.Pairs{
		{"Servers", fmt.Sprint(servers)}, {"Clients", fmt.Sprint(clients)},
		{"Interval", c.interval.String()}, {"Duration", c.duration.String()}, {"pprof Interval", c.profileInterval.String()},
	}.Joined(": "))
	env.Printf("\nCapturing cluster data...")
	agents := map[string]target{}
	for _, id := range clients {
		agents["client/"+url.PathEscape(id)] = target{nodeID: id}
	}
	for _, id := range servers {
		agents["server/"+url.PathEscape(id)] = target{serverID: id}
	}
	ctx, stop := interruptible(ctx)
	c.collect(ctx, agents, others)
	stop()
	return c.bundle.finish(c.output == "")
}

func (c *capture) query(ctx context.Context) *api.QueryOptions {
	query := cmd.Query(ctx, c.namespace)
	query.AllowStale = c.stale
	return query
}

func items(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })
}

func (c *capture) chooseClients(ctx context.Context, env *cmd.Env) (ids []string, err error) {
	nodes, _, err := c.client.Nodes().List(c.query(ctx))
	if err != nil {
		return nil, fmt.Errorf("Error querying node info: %w", err)
	}
	for _, prefix := range items(strings.ToLower(c.nodeIDs)) {
		found := prefix == "all"
		for _, node := range nodes {
			if (prefix == "all" || strings.HasPrefix(node.ID, prefix)) && (c.nodeClass == "" || node.NodeClass == c.nodeClass) {
				if found = true; !slices.Contains(ids, node.ID) {
					ids = append(ids, node.ID)
				}
			}
		}
		if !found {
			return nil, fmt.Errorf("No node(s) with prefix %q found", prefix)
		}
	}
	if c.maxNodes > 0 && uint(len(ids)) > c.maxNodes {
		env.Err.Printf("Capturing %d of %d clients. Raise -max-nodes for more.", c.maxNodes, len(ids))
		ids = ids[:c.maxNodes]
	}
	return ids, nil
}

func (c *capture) chooseServers(ctx context.Context) (names []string, err error) {
	pool, err := c.client.Agent().MembersOpts(c.query(ctx))
	if err != nil {
		return nil, fmt.Errorf("Failed to retrieve server list: %w", err)
	}
	for _, asked := range items(c.serverIDs) {
		before := len(names)
		if asked == "leader" {
			names = append(names, asked)
		}
		for _, member := range pool.Members {
			if asked == "all" || asked == member.Name || asked+"."+member.Tags["region"] == member.Name || asked == member.Tags["id"] {
				names = append(names, member.Name)
			}
		}
		if len(names) == before {
			return nil, fmt.Errorf("No server named %q found", asked)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}
