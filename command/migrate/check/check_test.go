package check

import (
	"fmt"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/deep"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/nomadstate"
)

// fixture is a cluster that Drover supports: a job, with one allocation on one node.
type fixture struct {
	Input
	job   *model.Job
	group *model.TaskGroup
	task  *model.Task
	node  *model.Node
	alloc *model.Allocation
}

func newFixture(t *testing.T) *fixture {
	job, err := model.JobFromAPI(&api.Job{ID: new("web"), TaskGroups: []*api.TaskGroup{{
		Name: new("g"), Tasks: []*api.Task{{Name: "t", Driver: "exec"}},
		ReschedulePolicy: &api.ReschedulePolicy{Attempts: new(0), Unlimited: new(false)},
	}}})
	must.NoError(t, err)
	must.NoError(t, job.Normalize())
	job.Status = model.JobRunning
	f := &fixture{job: job, group: job.TaskGroups[0], task: job.TaskGroups[0].Tasks[0]}
	f.node = &model.Node{
		ID: "n", Status: model.NodeReady, SchedulingEligibility: model.Eligible,
		Attributes: map[string]string{"kernel.name": "linux", "cpu.arch": "amd64", "nomad.version": "1.11.3"},
	}
	f.Input = Input{Now: time.Unix(1e9, 0), Cluster: Cluster{Source: "test", Jobs: []*model.Job{job}, Nodes: []*model.Node{f.node}}}
	f.Drivers = Drivers{"exec": func(config model.FreeForm) []string {
		if config["bad"] != nil {
			return []string{"a bad key"}
		}
		return nil
	}}
	f.alloc = f.addAlloc("a", model.ClientRunning)
	return f
}

func (f *fixture) addAlloc(id string, status model.ClientStatus) *model.Allocation {
	alloc := &model.Allocation{
		ID: id, Name: model.AllocName("web", "g", 0), Namespace: f.job.Namespace, JobID: "web", Job: f.job, TaskGroup: "g", NodeID: "n",
		DesiredStatus: model.DesiredRun, ClientStatus: status,
	}
	f.Cluster.Allocs = append(f.Cluster.Allocs, alloc)
	return alloc
}

func (f *fixture) constrain(attribute string, op model.Operator) {
	f.task.Constraints = []*model.Constraint{{LTarget: "${attr." + attribute + "}", Operand: op, RTarget: "x"}}
}

func (f *fixture) assess(t *testing.T) Report {
	before := deep.Copy(f.Cluster)
	report := Assess(f.Input)
	must.True(t, deep.Equal(before, f.Cluster))
	return report
}

func TestVerdicts(t *testing.T) {
	const zone = "platform.aws.placement.availability-zone"
	for name, c := range map[string]struct {
		edit             func(*fixture)
		job, node, whole Verdict
		says             string
	}{
		"nothing": {func(*fixture) {}, Supported, Supported, Supported, ""},
		"a driver": {func(f *fixture) { f.task.Driver = "qemu" },
			Unsupported, Unsupported, Unsupported, `driver clients Drover does not have the driver "qemu" (group "g", task "t")`},
		"a key":     {func(f *fixture) { f.task.Config = model.FreeForm{"bad": 1} }, Unsupported, Unsupported, Unsupported, "driver-config clients exec config"},
		"a feature": {func(f *fixture) { f.task.Kind = "k" }, Unsupported, Unsupported, Unsupported, "feature servers Drover does not support kind"},
		"a stopped job": {func(f *fixture) { f.task.Kind, f.job.Stop, f.alloc.DesiredStatus = "k", true, model.DesiredStop },
			Warning, Supported, Warning, "the job is not running"},
		"a service scaled to 0": {func(f *fixture) { f.task.Kind, f.job.Status, f.Cluster.Allocs = "k", model.JobDead, nil },
			Unsupported, Supported, Unsupported, "kind"},
		"an older version": {func(f *fixture) {
			f.alloc.Job, f.job.Version = deep.Copy(f.job), 1
			f.alloc.Job.TaskGroups[0].Tasks[0].Driver = "qemu"
		}, Unsupported, Unsupported, Unsupported, "in version 0, which still runs"},
		"a reported attribute": {func(f *fixture) { f.constrain("numa.node1.cores", "=") }, Supported, Supported, Supported, ""},
		"a cloud attribute":    {func(f *fixture) { f.constrain(zone, "=") }, Unsupported, Unsupported, Unsupported, "rules them all out"},
		"its absence":          {func(f *fixture) { f.constrain(zone, "!=") }, Warning, Supported, Warning, "cannot tell them apart"},
		"a spread":             {func(f *fixture) { f.job.Spreads = []*model.Spread{{Attribute: "${attr." + zone + "}", Weight: 1}} }, Warning, Supported, Warning, "spread on"},
		"a reference": {func(f *fixture) { f.task.Env = map[string]string{"Z": "in ${attr." + zone + "}"} },
			Unsupported, Unsupported, Unsupported, "reference to ${attr." + zone + "}"},
		"a template": {func(f *fixture) {
			f.node.Attributes["os.build"], f.task.Templates = "1", []*model.Template{{EmbeddedTmpl: `{{ env "attr.os.build" }}`}}
		}, Unsupported, Unsupported, Unsupported, "reference to ${attr.os.build}"},
		"a name that no node has": {func(f *fixture) { f.task.Env = map[string]string{"Z": "${attr.nope}"} }, Supported, Supported, Supported, ""},
		"a stricter rule":         {func(f *fixture) { f.task.Name = ".." }, Warning, Supported, Warning, "would refuse the job"},
		"an idle driver": {func(f *fixture) {
			f.node.Drivers = map[string]*model.DriverInfo{"podman": {Detected: true}, "qemu": {}}
		},
			Supported, Warning, Warning, `[{driver  it would lose the driver "podman"}]`},
		"Windows":         {func(f *fixture) { f.node.Attributes["kernel.name"] = "windows" }, Supported, Unsupported, Unsupported, `"windows"`},
		"a node now down": {func(f *fixture) { f.node.Attributes["cpu.arch"], f.node.Status = "arm", model.NodeDown }, Supported, Warning, Warning, "the node is down"},
		"an older client": {func(f *fixture) { f.node.Attributes["nomad.version"] = "1.1.0" }, Supported, Warning, Warning, "Nomad 1.1.0"},
		"a volume plugin": {func(f *fixture) { f.Cluster.HostVolumes = []*model.HostVolumeStub{{NodeID: "n", PluginID: "lvm"}} }, Supported, Unsupported, Unsupported, `"lvm"`},
		"federation":      {func(f *fixture) { f.Cluster.Regions = []string{"a", "b"} }, Supported, Supported, Unsupported, "federation"},
		"an obstacle": {func(f *fixture) {
			f.Cluster.Obstacles = nomadstate.Obstacles{{Kind: nomadstate.KindCSIVolume, Name: "db"}}
		},
			Supported, Supported, Unsupported, `CSI volume "db"`},
		"something unread":   {func(f *fixture) { f.Cluster.Unread = []string{"Nodes"} }, Supported, Supported, Incomplete, "Nodes"},
		"unread, and a lack": {func(f *fixture) { f.Cluster.Unread, f.task.Kind = []string{"x"}, "k" }, Unsupported, Unsupported, Unsupported, ""},
		"an ignored setting": {func(f *fixture) { f.Agents = []AgentConfig{{Ignored: []string{"ui"}}} }, Supported, Supported, Warning, "ui"},
		"a refused setting":  {func(f *fixture) { f.Agents = []AgentConfig{{Refused: []string{"kms"}}} }, Supported, Supported, Unsupported, "setting agent kms"},
		"part of a config":   {func(f *fixture) { f.Agents = []AgentConfig{{Invalid: []string{"data_dir"}}} }, Supported, Supported, Incomplete, "data_dir"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			c.edit(f)
			r := f.assess(t)
			must.Eq(t, []Verdict{c.job, c.node, c.whole}, []Verdict{r.Jobs[0].Verdict, r.Nodes[0].Verdict, r.Verdict}, must.Sprint(r))
			must.StrContains(t, fmt.Sprint(r), c.says)
		})
	}
}

func TestWhatAResubmissionStarts(t *testing.T) {
	for name, c := range map[string]struct {
		edit func(*fixture)
		want []bool // Starts, of each that is listed
	}{
		"a service":        {func(*fixture) {}, []bool{true}},
		"a batch job":      {func(f *fixture) { f.job.Type, f.job.Status = model.JobTypeBatch, model.JobDead }, []bool{true}},
		"a sysbatch job":   {func(f *fixture) { f.job.Type = model.JobTypeSysBatch }, []bool{true}},
		"no nodes read":    {func(f *fixture) { f.job.Type, f.Cluster.Nodes = model.JobTypeSysBatch, nil }, []bool{true}},
		"a system job":     {func(f *fixture) { f.job.Type = model.JobTypeSystem }, nil},
		"attempts left":    {func(f *fixture) { f.group.ReschedulePolicy.Unlimited = true }, nil},
		"a stopped job":    {func(f *fixture) { f.job.Stop = true }, nil},
		"a slot now gone":  {func(f *fixture) { f.group.Count = 0 }, nil},
		"a slot refilled":  {func(f *fixture) { f.addAlloc("b", model.ClientRunning) }, nil},
		"two in one slot":  {func(f *fixture) { f.addAlloc("b", model.ClientFailed) }, []bool{true}},
		"the job opts out": {func(f *fixture) { f.job.Meta = map[string]string{"revive_on_resubmit": "false"} }, []bool{false}},
		"the servers do":   {func(f *fixture) { f.Agents = []AgentConfig{{Server: true}, {Revives: true}} }, []bool{false}},
		"only one does":    {func(f *fixture) { f.Agents = []AgentConfig{{Server: true}, {Server: true, Revives: true}} }, []bool{true}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.alloc.ClientStatus = model.ClientFailed
			c.edit(f)
			var starts []bool
			for _, held := range f.assess(t).Held {
				starts = append(starts, held.Starts)
			}
			must.Eq(t, c.want, starts)
		})
	}
}
