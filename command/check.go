package command

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/drover-sched/drover/command/cmd"
)

// critical is the exit code by which Nagios knows a failed check.
const critical = cmd.Exit(2)

var checkCommand = cmd.Command{
	Name:     "check",
	Synopsis: "Check an agent's health, for Nagios and its kin",
	Help: `The exit code is 0 for a healthy agent, and 2 for one that does not answer or knows too few servers.
		An agent that is only a client must also have been heard by a server within its heartbeat's time.`,
	API: true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c check
		f.IntVar(&c.minPeers, "min-peers", 0, "The `number` of other servers that a server must know.")
		f.IntVar(&c.minServers, "min-servers", 1, "The `number` of servers that a client must know.")
		return c.run
	},
}

type check struct{ minPeers, minServers int }

func (c *check) run(_ context.Context, env *cmd.Env, _ []string) error {
	self, err := env.Client.Agent().Self()
	if err == nil {
		err = c.judge(self.Stats)
	}
	if err != nil {
		env.Printf("%s", err) // Nagios shows standard output
		return critical
	}
	return nil
}

func (c *check) judge(stats map[string]map[string]string) error {
	if raft, isServer := stats["raft"]; isServer {
		if peers, _ := strconv.Atoi(raft["num_peers"]); peers < c.minPeers {
			return fmt.Errorf("the server knows %d other servers, not %d", peers, c.minPeers)
		}
		return nil
	}
	client := stats["client"]
	silence, err := time.ParseDuration(client["last_heartbeat"])
	if ttl, _ := time.ParseDuration(client["heartbeat_ttl"]); err != nil || ttl == 0 || silence > ttl {
		return fmt.Errorf("the client's last heartbeat was %s ago, and was good for %s", client["last_heartbeat"], ttl)
	}
	if servers := len(strings.FieldsFunc(client["known_servers"], func(r rune) bool { return r == ',' })); servers < c.minServers {
		return fmt.Errorf("the client knows %d servers, not %d", servers, c.minServers)
	}
	return nil
}
