package docker

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"

	"github.com/drover-sched/drover/client/allocdir"
	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/client/taskenv"
)

// The labels by which a driver knows its containers.
const (
	nomadLabel  = "com.hashicorp.nomad."
	allocLabel  = nomadLabel + "alloc_id"
	clientLabel = "drover.client"
	runLabel    = "drover.run"
)

// plan is a container as the engine is to create it.
type plan struct {
	name     string
	image    imageRequest
	config   container.Config
	host     container.HostConfig
	endpoint network.EndpointSettings
	// attempts is how often to create it, while another has its name.
	attempts int
}

// planner turns a task into a plan, and refuses what the agent has not consented to. It does not ask the engine.
type planner struct {
	plan
	agent Config
	spec  driver.Spec
	task  taskConfig
}

func planTask(agent Config, spec driver.Spec) (*planner, error) {
	task, err := decodeTask(spec.Config)
	if err != nil {
		return nil, err
	}
	p := &planner{agent: agent, spec: spec, task: task}
	if p.image, err = task.imageRequest(agent.PullTimeout); err != nil {
		return nil, err
	}
	p.name, p.attempts = containerName(spec.Dir), cmp.Or(task.NameAttempts, agent.NameAttempts)
	p.planProcess()
	p.planLabels()
	p.planLogging()
	return p, errors.Join(p.planPrivileges(), p.planLimits(), p.planNetwork(), p.planMounts())
}

func allocID(dir allocdir.TaskDir) string { return filepath.Base(string(dir.Alloc)) }

// containerName is "<task>-<allocation>". A task whose name the engine would refuse gets one that no other can have.
func containerName(dir allocdir.TaskDir) string {
	name := strings.TrimLeft(strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || strings.ContainsRune("_.-", r) {
			return r
		}
		return '_'
	}, dir.Name), "_.-")
	if name != dir.Name {
		name += fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(dir.Name)))
	}
	return name + "-" + allocID(dir)
}

func (p *planner) planProcess() {
	task := p.task
	p.config = container.Config{
		Image: p.image.name(), User: p.spec.User, WorkingDir: task.WorkDir,
		Entrypoint: task.Entrypoint, Cmd: task.Args, OpenStdin: task.Interactive, Tty: task.TTY,
	}
	if task.Command != "" {
		p.config.Cmd = append([]string{task.Command}, task.Args...)
	}
	if task.Healthchecks.Disable {
		p.config.Healthcheck = &container.HealthConfig{Test: []string{"NONE"}}
	}
	if task.Init {
		p.host.Init = new(true)
	}
	env := map[string]string{}
	maps.Copy(env, p.spec.Env)
	for label, port := range task.PortMap {
		env[taskenv.PortVariable(label)] = strconv.Itoa(port)
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		p.config.Env = append(p.config.Env, name+"="+env[name])
	}
}

func (p *planner) planLabels() {
	p.config.Labels = map[string]string{}
	maps.Copy(p.config.Labels, p.task.Labels)
	owner := p.spec.Owner
	for name, value := range map[string]string{
		"job_name": owner.JobName, "job_id": owner.JobID, "parent_job_id": owner.ParentJobID, "task_group_name": owner.Group,
		"task_name": owner.Task, "namespace": owner.Namespace, "node_name": owner.NodeName, "node_id": owner.NodeID,
	} {
		wanted := slices.ContainsFunc(p.agent.ExtraLabels, func(pattern string) bool {
			matched, _ := path.Match(pattern, name) // checked with the Config
			return matched
		})
		if wanted && value != "" {
			p.config.Labels[nomadLabel+name] = value
		}
	}
	p.config.Labels[allocLabel] = allocID(p.spec.Dir)
}

// planLogging has the engine keep, by default, at least one log file's worth of output while no agent collects it.
func (p *planner) planLogging() {
	const jsonFile, minFileBytes = "json-file", 2 << 20
	for _, logging := range []Logging{p.task.Logging, p.agent.Logging} {
		if kind := cmp.Or(logging.Type, logging.Driver); kind != "" || len(logging.Config) > 0 {
			p.host.LogConfig = container.LogConfig{Type: cmp.Or(kind, jsonFile), Config: logging.Config}
			return
		}
	}
	p.host.LogConfig = container.LogConfig{Type: jsonFile, Config: map[string]string{
		"max-file": "2", "max-size": strconv.FormatInt(max(p.spec.Logs.MaxFileBytes, minFileBytes), 10),
	}}
}
