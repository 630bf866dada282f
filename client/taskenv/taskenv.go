// Package taskenv computes a task's environment, and resolves the ${…}
// references in its job, as values.
package taskenv

import (
	"cmp"
	"maps"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/drover-sched/drover/client/allocdir"
	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/uuid"
)

// Host is the part of an environment that all tasks of a client share.
type Host struct {
	Node   *model.Node
	Region string
	// Env is what tasks inherit from the agent.
	Env map[string]string
}

// DefaultDenylist names the agent's variables that tasks do not inherit, unless env.denylist names others.
func DefaultDenylist() []string {
	return []string{
		"CONSUL_TOKEN", "CONSUL_HTTP_TOKEN", "CONSUL_HTTP_TOKEN_FILE", "VAULT_TOKEN", "NOMAD_TOKEN", "NOMAD_LICENSE",
		"CONSUL_LICENSE", "VAULT_LICENSE", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN",
		"GOOGLE_APPLICATION_CREDENTIALS", "NOMAD_CLIENT_INTRO_TOKEN",
	}
}

// Inherit returns the entries of environ, as from os.Environ, that are not denied.
func Inherit(environ, denied []string) map[string]string {
	env := map[string]string{}
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		env[name] = value
	}
	for _, name := range denied {
		delete(env, name)
	}
	return env
}

// Env is all that a task's references can name.
type Env struct {
	// Vars is the environment of the task's process.
	Vars map[string]string
	// Inherited names the Vars that only the agent's environment sets.
	Inherited map[string]bool
	host      Host
	values    map[string]string
	secrets   map[string]string // the Vars and Values of its Extras
}

// Extras are what a task's set-up adds to its environment.
type Extras struct {
	// Vars are variables that the task's env block can refer to and replace, such as NOMAD_TOKEN.
	Vars map[string]string
	// Values can be referred to by their full names, such as "secret.db.password", but are not variables.
	Values map[string]string
	// Overrides are variables that replace all others, and are taken as they are.
	Overrides map[string]string
	// Network is the allocation's own, if it has one.
	Network *model.AllocNetworkStatus
}

// NewExtras returns Extras that can be added to.
func NewExtras() Extras {
	return Extras{Vars: map[string]string{}, Values: map[string]string{}, Overrides: map[string]string{}}
}

// New returns the environment of one of the allocation's tasks. Each layer can
// refer to those before it, not to itself: the node's and the allocation's
// names, then meta, then the task's env block.
func New(host Host, alloc *model.Allocation, task *model.Task, dir allocdir.TaskDir, root driver.Root, extras Extras) Env {
	e := Env{Vars: map[string]string{}, host: host, values: maps.Clone(extras.Values), secrets: map[string]string{}}
	maps.Copy(e.secrets, extras.Vars)
	maps.Copy(e.secrets, extras.Values)
	e.addDirs(dir, root)
	e.addNames(alloc, task)
	if resources := alloc.AllocatedResources; resources != nil {
		e.addResources(resources, task.Name)
		e.addNetwork(resources.Shared.Ports, extras.Network)
	}
	maps.Copy(e.Vars, extras.Vars)
	e.addLayer(metaVars(alloc, task))
	e.addLayer(task.Env)
	maps.Copy(e.Vars, extras.Overrides)
	if root == driver.ImageRoot {
		return e
	}
	e.Inherited = make(map[string]bool, len(host.Env))
	for name, value := range host.Env {
		if _, set := e.Vars[name]; !set {
			e.Vars[name], e.Inherited[name] = value, true
		}
	}
	return e
}

func (e Env) addLayer(vars map[string]string) {
	resolved := make(map[string]string, len(vars))
	for name, value := range vars {
		resolved[e.Expand(name)] = e.Expand(value)
	}
	maps.Copy(e.Vars, resolved)
}

// addDirs names the task's directories as the task sees them.
func (e Env) addDirs(dir allocdir.TaskDir, root driver.Root) {
	shared, local, secrets := driver.SharedPath, driver.LocalPath, driver.SecretsPath
	if root == driver.HostRoot {
		shared, local, secrets = dir.Alloc.Shared(), dir.Local(), dir.Secrets()
	}
	e.Vars["NOMAD_ALLOC_DIR"], e.Vars["NOMAD_TASK_DIR"], e.Vars["NOMAD_SECRETS_DIR"] = shared, local, secrets
}

func (e Env) addNames(alloc *model.Allocation, task *model.Task) {
	for name, value := range map[string]string{
		"ALLOC_ID":       alloc.ID,
		"SHORT_ALLOC_ID": uuid.Short(alloc.ID),
		"ALLOC_NAME":     alloc.Name,
		"ALLOC_INDEX":    strconv.Itoa(alloc.Index()),
		"TASK_NAME":      task.Name,
		"GROUP_NAME":     alloc.TaskGroup,
		"JOB_ID":         alloc.Job.ID,
		"JOB_NAME":       alloc.Job.Name,
		"JOB_PARENT_ID":  alloc.Job.ParentID,
		"NAMESPACE":      alloc.Namespace,
		"REGION":         e.host.Region,
		"DC":             e.host.Node.Datacenter,
		"PARENT_CGROUP":  cmp.Or(e.host.Node.CgroupParent, driver.DefaultCgroupParent),
	} {
		if value != "" {
			e.Vars["NOMAD_"+name] = value
		}
	}
}

func (e Env) addResources(resources *model.AllocatedResources, task string) {
	for _, port := range resources.Shared.Ports {
		e.addPort(port.Label, port.HostIP, port.Value, port.To)
	}
	for name, given := range resources.Tasks {
		for _, network := range given.Networks {
			for _, port := range slices.Concat(network.ReservedPorts, network.DynamicPorts) {
				if name == task {
					e.addPort(port.Label, network.IP, port.Value, port.To)
				} else {
					e.addSiblingPort(name+"_"+port.Label, network.IP, port.Value)
				}
			}
		}
	}
	own := resources.Tasks[task]
	if own == nil {
		return
	}
	var cores []string
	for _, core := range own.Cpu.ReservedCores {
		cores = append(cores, strconv.Itoa(int(core)))
	}
	e.Vars["NOMAD_CPU_CORES"] = cmp.Or(strings.Join(cores, ","), " ")
	e.Vars["NOMAD_CPU_LIMIT"] = strconv.FormatInt(own.Cpu.CpuShares, 10)
	e.Vars["NOMAD_MEMORY_LIMIT"] = strconv.FormatInt(own.Memory.MemoryMB, 10)
	if limit := own.Memory.MemoryMaxMB; limit != 0 {
		e.Vars["NOMAD_MEMORY_MAX_LIMIT"] = strconv.FormatInt(limit, 10)
	}
}

// PortVariable names the variable that holds the port on which a task is to listen.
func PortVariable(label string) string { return "NOMAD_PORT_" + clean(label) }

// addPort cleans the label in some names and not in others, as Nomad does.
func (e Env) addPort(label, ip string, port, to int) {
	outer := strconv.Itoa(port)
	inner, addr := outer, net.JoinHostPort(ip, outer)
	if to > 0 {
		inner = strconv.Itoa(to)
	}
	e.Vars[PortVariable(label)] = inner
	e.Vars["NOMAD_HOST_PORT_"+clean(label)] = outer
	e.Vars["NOMAD_IP_"+clean(label)] = ip
	e.Vars["NOMAD_ADDR_"+clean(label)] = addr
	e.Vars["NOMAD_ALLOC_PORT_"+label] = inner
	e.Vars["NOMAD_HOST_IP_"+label] = ip
	e.Vars["NOMAD_HOST_ADDR_"+label] = addr
}

// addNetwork says where each port is in the allocation's own network.
func (e Env) addNetwork(ports []model.AllocatedPortMapping, network *model.AllocNetworkStatus) {
	if network == nil || network.Address == "" {
		return
	}
	for _, port := range ports {
		e.Vars["NOMAD_ALLOC_INTERFACE_"+port.Label] = network.InterfaceName
		e.Vars["NOMAD_ALLOC_IP_"+port.Label] = network.Address
		e.Vars["NOMAD_ALLOC_ADDR_"+port.Label] = net.JoinHostPort(network.Address, strconv.Itoa(port.Inner()))
	}
}

// addSiblingPort names a port that another task asked for in its own resources.
func (e Env) addSiblingPort(name, ip string, port int) {
	e.Vars[PortVariable(name)] = strconv.Itoa(port)
	e.Vars["NOMAD_IP_"+clean(name)] = ip
	e.Vars["NOMAD_ADDR_"+clean(name)] = net.JoinHostPort(ip, strconv.Itoa(port))
}

func metaVars(alloc *model.Allocation, task *model.Task) map[string]string {
	group, _ := alloc.Group()
	meta := map[string]string{}
	if params := alloc.Job.ParameterizedJob; params != nil {
		for _, key := range params.MetaOptional {
			meta[key] = ""
		}
	}
	maps.Copy(meta, alloc.Job.MergedMeta(group, task))
	vars := map[string]string{}
	for key, value := range meta {
		vars["NOMAD_META_"+clean(strings.ToUpper(key))] = value
	}
	for key, value := range meta { // a key as written wins over another's capitals
		vars["NOMAD_META_"+clean(key)] = value
	}
	return vars
}

var unclean = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[^a-zA-Z0-9_.]`) })

func clean(name string) string { return unclean().ReplaceAllString(name, "_") }
