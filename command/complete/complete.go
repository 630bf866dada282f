// Package complete suggests IDs and files to a shell, and sets shells up to ask for them.
package complete

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/nomad/api"
	"github.com/hashicorp/nomad/api/contexts"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/command/find"
)

// Shell is the binary's [cmd.Shell].
type Shell struct{}

// source lists the values for a slot. Errors give none: a shell has no place for them.
type source func(context.Context, cmd.Slot) []string

// sources knows slots by their option, or else by what help calls them.
// An entry that starts with the words of a command or group holds only there.
func sources() map[string]source {
	jobs, nodes, pools := search(contexts.Jobs), search(contexts.Nodes), search(contexts.NodePools)
	namespaces, variables := search(contexts.Namespaces), search(contexts.Variables)
	return map[string]source{
		"<job>": jobs, "-job": jobs,
		"<allocation>": allocOrJob, "-alloc": search(contexts.Allocs), "<task>": tasks,
		"<node>": nodes, "-node": nodes, "-node-id": nodes,
		"<pool>": pools, "-node-pool": pools,
		"-namespace": namespaces, "namespace <namespace>": namespaces,
		"<evaluation>": search(contexts.Evals), "<deployment>": search(contexts.Deployments),
		"<service_name>": services, "server force-leave <name>": servers,
		"status <id>": search(contexts.All), "scaling <policy>": search(contexts.ScalingPolicies),
		"volume status <id>": search(contexts.HostVolumes), "volume delete <id>": search(contexts.HostVolumes),
		"var <path>": variables, "var <prefix>": variables,

		"<file>": files, "<path>": files, "<directory>": files, "<payload file>": files, "<name or file>": files,
		"alloc fs <path>": nil, "operator api <path>": nil,
	}
}

// Suggest implements [cmd.Shell].
func (Shell) Suggest(ctx context.Context, slot cmd.Slot) []string {
	known, words := sources(), strings.Fields(slot.Command)
	for _, name := range []string{"-" + slot.Flag, "<" + slot.Value + ">"} {
		for n := len(words); n >= 0; n-- {
			if from, ok := known[strings.Join(append(words[:n:n], name), " ")]; ok {
				if from == nil {
					return nil
				}
				return from(ctx, slot)
			}
		}
	}
	return nil
}

func search(kind contexts.Context) source {
	return func(ctx context.Context, slot cmd.Slot) (ids []string) {
		if slot.Client == nil {
			return nil
		}
		found, _, err := slot.Client.Search().PrefixSearch(slot.Prefix, kind, cmd.Query(ctx, ""))
		if err != nil {
			return nil
		}
		for kind, matches := range found.Matches {
			ids = append(ids, matches...)
			if found.Truncations[kind] {
				ids = append(ids, slot.Prefix) // or the shell would type what only these few have in common
			}
		}
		return ids
	}
}

// allocOrJob follows the switch -job, which makes the argument a job.
func allocOrJob(ctx context.Context, slot cmd.Slot) []string {
	if f := slot.Flags.Lookup("job"); f != nil && f.Value.String() == "true" {
		return search(contexts.Jobs)(ctx, slot)
	}
	return search(contexts.Allocs)(ctx, slot)
}

func tasks(ctx context.Context, slot cmd.Slot) []string {
	if slot.Client == nil || len(slot.Args) == 0 {
		return nil
	}
	allocs, err := find.Allocs.Matches(ctx, &cmd.Env{Client: slot.Client}, slot.Args[0])
	if err != nil || len(allocs) != 1 {
		return nil
	}
	return slices.Collect(maps.Keys(allocs[0].TaskStates))
}

func services(ctx context.Context, slot cmd.Slot) (names []string) {
	if slot.Client == nil {
		return nil
	}
	namespaces, _, _ := slot.Client.Services().List(cmd.Query(ctx, ""))
	for _, namespace := range namespaces {
		for _, service := range namespace.Services {
			names = append(names, service.ServiceName)
		}
	}
	return names
}

func servers(ctx context.Context, slot cmd.Slot) (names []string) {
	var pool api.ServerMembers
	if slot.Client != nil {
		_, _ = slot.Client.Raw().Query("/v1/agent/members", &pool, cmd.Query(ctx, "")) // Agent.Members takes no context
	}
	for _, member := range pool.Members {
		names = append(names, member.Name)
	}
	return names
}

func files(_ context.Context, slot cmd.Slot) []string {
	paths := pathsFrom(slot.Prefix)
	if len(paths) == 1 && strings.HasSuffix(paths[0], "/") {
		// A shell ends a lone candidate with a space, and the path may go on.
		return append(paths, pathsFrom(paths[0])...)
	}
	return paths
}

func pathsFrom(prefix string) (paths []string) {
	dir, start := filepath.Split(prefix)
	entries, _ := os.ReadDir(filepath.Clean(dir))
	for _, entry := range entries {
		if name := entry.Name(); strings.HasPrefix(name, start) && (start != "" || name[0] != '.') {
			if info, err := os.Stat(dir + name); err == nil && info.IsDir() {
				name += "/"
			}
			paths = append(paths, dir+name)
		}
	}
	return paths
}
