// Package debug has the commands that look into agents: monitor and operator debug.
package debug

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strconv"
	"syscall"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/command/find"
)

// Commands lists them.
var Commands = []cmd.Command{monitorCommand, exportCommand, debugCommand}

var monitorCommand = cmd.Command{
	Name:     "monitor",
	Synopsis: "Follow an agent's log",
	Help:     "The level may be finer than the agent's own. With ACLs, the token needs agent:read.",
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var to target
		to.declare(f)
		level := f.String("log-level", "INFO", "The least `level` to show: trace, debug, info, warn or error.")
		located := f.Bool("log-include-location", false, "Add the source file and line to each entry.")
		asJSON := f.Bool("json", false, "Show each entry as JSON.")
		return func(ctx context.Context, env *cmd.Env, _ []string) error {
			return to.printLog(ctx, env, liveLog(*level, *located, *asJSON))
		}
	},
}

var exportCommand = cmd.Command{
	Name:     "monitor export",
	Synopsis: "Print what an agent has logged, from its log file or the journal",
	Help:     "Give either -on-disk or -service-name. With ACLs, the token needs agent:read.",
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var to target
		to.declare(f)
		onDisk := f.Bool("on-disk", false, "Read the agent's log_file.")
		unit := f.String("service-name", "", "Read the journal of this systemd `unit`, whose name must hold \"nomad\".")
		since := f.String("logs-since", "72h", "Start this `duration` back in the journal.")
		follow := f.Bool("follow", false, "Wait for more of the journal.")
		return func(ctx context.Context, env *cmd.Env, _ []string) error {
			return to.printLog(ctx, env, pastLog(*onDisk, *unit, *since, *follow && !*onDisk))
		}
	},
}

// read is a GET request.
type read struct {
	path   string
	params map[string]string
}

func liveLog(level string, located, asJSON bool) read {
	return read{"/v1/agent/monitor", map[string]string{
		"plain": "true", "log_level": level, "log_include_location": strconv.FormatBool(located), "log_json": strconv.FormatBool(asJSON),
	}}
}

func pastLog(onDisk bool, unit, since string, follow bool) read {
	return read{"/v1/agent/monitor/export", map[string]string{
		"plain": "true", "on_disk": strconv.FormatBool(onDisk), "service_name": unit, "logs_since": since, "follow": strconv.FormatBool(follow),
	}}
}

// target is the agent that a read is about. The zero value is the one that is asked.
type target struct{ nodeID, serverID string }

func (t *target) declare(f *cmd.Flags) {
	f.StringVar(&t.nodeID, "node-id", "", "Ask the client with this `id`, or the start of it.")
	f.StringVar(&t.serverID, "server-id", "", "Ask the server with this `name`, such as one.global, or \"leader\".")
}

func (t target) open(client *api.Client, r read, query *api.QueryOptions) (io.ReadCloser, error) {
	query.Params = map[string]string{}
	for _, params := range []map[string]string{r.params, {"node_id": t.nodeID, "server_id": t.serverID}} {
		for name, value := range params {
			if value != "" {
				query.Params[name] = value
			}
		}
	}
	return client.Raw().Response(r.path, query)
}

// interruptible makes Ctrl-C end the context, and not the process.
func interruptible(ctx context.Context) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
}

func (t target) printLog(ctx context.Context, env *cmd.Env, r read) error {
	if t.nodeID != "" && t.serverID != "" {
		return cmd.UsageError("Give -node-id or -server-id, not both")
	}
	if t.nodeID != "" {
		node, err := find.Nodes.One(ctx, env, t.nodeID)
		if err != nil {
			return err
		}
		t.nodeID = node.ID
	}
	ctx, stop := interruptible(ctx)
	defer stop()
	log, err := t.open(env.Client, r, cmd.Query(ctx, ""))
	if err != nil {
		return fmt.Errorf("Error starting monitor: %w", err)
	}
	defer log.Close()
	for lines := bufio.NewReader(log); ; {
		line, err := lines.ReadString('\n')
		if err := env.Document(line); err != nil {
			return err
		}
		if errors.Is(err, io.EOF) || ctx.Err() != nil {
			return nil
		} else if err != nil {
			return fmt.Errorf("Error monitoring logs: %w", err)
		}
	}
}
