package debug

import (
	"context"
	"flag"
	"fmt"
	"io"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"
)

// readPatience bounds a read that is no stream, beyond any time that it is asked to record for.
const readPatience = time.Minute

// collect returns when the duration is over and the reads that had begun are done, or when ctx ends.
func (c *capture) collect(ctx context.Context, agents map[string]target, others []integration) {
	window, cancel := context.WithTimeout(ctx, c.duration)
	defer cancel()
	var running sync.WaitGroup
	defer running.Wait()

	for dir, agent := range agents {
		running.Go(func() { c.follow(window, dir+"/monitor.log", agent, liveLog(c.level, c.located, false)) })
		running.Go(func() {
			c.get(ctx, dir+"/agent-host.json", agent, read{path: "/v1/agent/host"})
			if c.logFile {
				c.get(ctx, dir+"/monitor_export.log", agent, pastLog(true, "", "", false))
			} else if c.lookback > 0 {
				c.get(ctx, dir+"/monitor_export.log", agent, pastLog(false, "nomad", c.lookback.String(), false))
			}
		})
		running.Go(func() { c.repeat(window, c.profileInterval, func(round string) { c.profile(ctx, dir, agent, round) }) })
	}
	if c.topics != "none" && c.topics != "" {
		running.Go(func() { c.follow(window, "cluster/eventstream.json", target{}, c.events()) })
	}
	running.Go(func() { c.describeCluster(ctx) })
	for _, other := range others {
		running.Go(func() {
			c.ask(ctx, "cluster/", other.once)
			c.repeat(window, c.interval, func(round string) { c.ask(ctx, "interval/"+round+"/", other.repeated) })
		})
	}
	c.repeat(window, c.interval, func(round string) {
		c.bundle.say("    Capture interval %s", round)
		c.readState(ctx, "interval/"+round+"/")
	})
}

// repeat does one round at once, and one for each later interval that begins within the window. It returns at the window's end.
func (c *capture) repeat(window context.Context, interval time.Duration, do func(round string)) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for round := 0; round == 0 || window.Err() == nil; round++ {
		if time.Duration(round)*interval < c.duration {
			do(fmt.Sprintf("%04d", round))
		}
		select {
		case <-ticker.C:
		case <-window.Done():
		}
	}
}

func (c *capture) get(ctx context.Context, file string, from target, r read) {
	if ctx.Err() != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, readPatience+c.profileLength)
	defer cancel()
	c.bundle.write(file, func(out io.Writer) error { return c.copyTo(ctx, out, from, r) })
}

// follow is get for a stream, which is complete when the window ends.
func (c *capture) follow(window context.Context, file string, from target, r read) {
	c.bundle.write(file, func(out io.Writer) error {
		if err := c.copyTo(window, out, from, r); window.Err() == nil {
			return err
		}
		return nil
	})
}

func (c *capture) copyTo(ctx context.Context, out io.Writer, from target, r read) error {
	body, err := from.open(c.client, r, c.query(ctx))
	if err != nil {
		return err
	}
	defer body.Close()
	_, err = io.Copy(out, body)
	return err
}

func (c *capture) events() read {
	query := url.Values{"index": {strconv.FormatUint(c.eventIndex, 10)}}
	for _, topic := range items(c.topics) {
		if topic == "all" {
			topic = "*"
		}
		query.Add("topic", topic)
	}
	return read{path: "/v1/event/stream?" + query.Encode()}
}

func (c *capture) describeCluster(ctx context.Context) {
	given := map[string]string{}
	c.flags.Visit(func(f *flag.Flag) {
		if given[f.Name] = f.Value.String(); strings.HasSuffix(f.Name, "token") || strings.HasSuffix(f.Name, "auth") || strings.Contains(given[f.Name], "@") {
			given[f.Name] = "<redacted>"
		}
	})
	c.bundle.writeJSON("cluster/cli-flags.json", func() (any, error) { return given, nil })
	for file, path := range map[string]string{
		"agent-self": "agent/self", "leader": "status/leader", "members": "agent/members",
		"namespaces": "namespaces", "nodes": "nodes", "regions": "regions",
	} {
		c.get(ctx, "cluster/"+file+".json", target{}, read{path: "/v1/" + path})
	}
}

func (c *capture) readState(ctx context.Context, dir string) {
	for file, path := range map[string]string{
		"allocations": "allocations", "deployments": "deployments", "evaluations": "evaluations", "jobs": "jobs", "nodes": "nodes",
		"csi-plugins": "plugins?type=csi", "csi-volumes": "volumes?type=csi", "metrics": "metrics",
		"operator-autopilot-health": "operator/autopilot/health", "operator-raft": "operator/raft/configuration",
		"operator-scheduler": "operator/scheduler/configuration",
	} {
		c.get(ctx, dir+file+".json", target{}, read{path: "/v1/" + path})
	}
}

func (c *capture) profile(ctx context.Context, dir string, agent target, round string) {
	take := func(name, file, param, value string) {
		c.get(ctx, dir+"/"+file, agent, read{"/v1/agent/pprof/" + name, map[string]string{param: value}})
	}
	for _, name := range []string{"goroutine", "heap", "threadcreate"} {
		take(name, name+"_"+round+".prof", "debug", "0")
	}
	for _, detail := range []string{"1", "2"} {
		take("goroutine", "goroutine-debug"+detail+"_"+round+".txt", "debug", detail)
	}
	for _, name := range []string{"profile", "trace"} {
		take(name, name+"_"+round+".prof", "seconds", strconv.Itoa(max(int(c.profileLength.Seconds()), 1)))
	}
}
