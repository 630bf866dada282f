package why_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/nomad/state"
)

func meta(key, value string) func(*model.Node) { return func(n *model.Node) { n.Meta[key] = value } }

func withMemory(mb int64) func(*model.Node) {
	return func(n *model.Node) { n.NodeResources.Memory.MemoryMB = mb }
}

func volume(request api.VolumeRequest) func(spec) {
	request.Name, request.Type = "data", "host"
	return func(s spec) { s.group.Volumes = map[string]*api.VolumeRequest{"data": &request} }
}

func offering(volume model.HostVolumeInfo) func(*model.Node) {
	return func(n *model.Node) { n.HostVolumes = map[string]*model.HostVolumeInfo{volume.Name: &volume} }
}

func (w *world) batch(edits ...func(spec)) []*model.Allocation {
	return w.run(model.JobTypeBatch, edits...)
}

func (w *world) ineligible(node *model.Node) {
	do(w, state.SetEligibility{NodeID: node.ID, Eligibility: model.Ineligible})
}

func (w *world) expire(nodeID string) {
	do(w, state.ExpireNodes{NodeIDs: []string{nodeID}})
	w.Schedule()
}

func TestNoNodeIsAvailable(t *testing.T) {
	check(t, []scene{
		{"no nodes", func(w *world) { w.batch() }, "stuck no-nodes", `Job "app" is stuck: 0 of 1 allocation running.
			The cluster has no nodes.`},
		{"none for a system job", func(w *world) { w.run(model.JobTypeSysBatch) }, "stuck no-nodes", `is stuck, and runs on no node.`},
		{"pool", func(w *world) {
			w.node(func(n *model.Node) { n.NodePool = "gpu" })
			w.batch()
		}, "stuck node-pool", `The node pool "default" has no nodes.
			The pool is "gpu" on 1 node.`},
		{"datacenter", func(w *world) {
			w.node()
			w.node()
			w.batch(func(s spec) { s.job.Datacenters = []string{"eu-*", "us"} })
		}, "stuck datacenter", `in a datacenter that matches "eu-*" or "us".
			The datacenter is "dc1" on 2 nodes.`},
		{"ineligible, draining and down", func(w *world) {
			w.ineligible(w.node())
			draining := w.node()
			w.batch(named("other"))
			do(w, state.SetDrain{NodeID: draining.ID, Spec: &model.DrainSpec{}})
			w.expire(w.node().ID)
			w.pass(90 * time.Second)
			w.batch()
		}, "stuck ineligible draining nodes-down", `n1 (ID) is ineligible.
			nomad node eligibility -enable ID
			n2 (ID) has been draining for 1m30s.
			nomad node drain -disable ID
			n3 (ID) has been down for 1m30s.`},
		{"only a node that would fit is worth enabling", func(w *world) {
			w.node()
			w.ineligible(w.node())
			w.ineligible(w.node(meta("rack", "r1")))
			w.batch(constrained("${meta.rack}", "=", "r1"))
		}, "stuck constraint ineligible", `1 node that would fit is ineligible.
			n3 (ID) is ineligible.
			!n2`},
	})
}

func TestNoNodeQualifies(t *testing.T) {
	for _, jobType := range []model.JobType{model.JobTypeService, model.JobTypeBatch, model.JobTypeSystem, model.JobTypeSysBatch} {
		run := func(w *world, edits ...func(spec)) {
			if !jobType.RunsToCompletion() {
				edits = append(edits, withoutDeployments)
			}
			w.run(jobType, edits...)
		}
		t.Run(string(jobType), func(t *testing.T) { check(t, qualifications(run)) })
	}
}

func qualifications(run func(*world, ...func(spec))) []scene {
	return []scene{
		{"constraint", func(w *world) {
			w.node(meta("rack", "r1"))
			w.node(meta("rack", "r1"))
			w.node()
			run(w, constrained("${meta.rack}", "=", "r 9"))
		}, "stuck constraint", `The constraint ${meta.rack} = "r 9" rules out all 3 available nodes.
			${meta.rack} is "r1" on 2 nodes and not set on 1 node.
			nomad node meta apply -node-id=ID 'rack=r 9'`},
		{"many values", func(w *world) {
			for range 8 {
				w.node()
			}
			run(w, constrained("${node.unique.name}", "regexp", "^x"))
		}, "stuck constraint", `"n5" on 1 node and 3 more.`},
		{"each requirement that no node meets", func(w *world) {
			w.node()
			run(w, constrained("${attr.cpu.arch}", "=", "arm64"), func(s spec) { s.task.Driver = "docker" })
		}, "stuck driver constraint", `The driver "docker" is missing on the only available node.
			On 1 node, docker is not loaded.
			${attr.cpu.arch} is "amd64" on 1 node.`},
		{"constraints that no node meets together", func(w *world) {
			w.node(meta("a", "1"))
			w.node(meta("b", "1"))
			run(w, constrained("${meta.a}", "is_set", ""), constrained("${meta.b}", "is_set", ""))
		}, "stuck constraint constraint", `The constraint ${meta.a} is_set rules out 1 of 2 available nodes.
			The constraint ${meta.b} is_set rules out 1 of 2 available nodes.`},
		{"a constraint that the jobspec does not have", func(w *world) {
			w.node()
			run(w, func(s spec) { s.group.Services = []*api.Service{{Name: "shop"}} })
		}, "stuck constraint", `The constraint ${attr.consul.version} semver ">= 1.8.0" rules out
			A service whose provider is Consul, the default, implies such a constraint.
			provider = "nomad"`},
		{"those of a bridge, as one", func(w *world) {
			w.node()
			run(w, func(s spec) { s.group.Networks = []*api.NetworkResource{{Mode: "bridge"}} })
		}, "stuck constraint network", `A bridge network implies`},
		{"unhealthy driver", func(w *world) {
			w.node(func(n *model.Node) {
				n.Drivers["raw_exec"] = &model.DriverInfo{Detected: true, HealthDescription: "it is tired"}
			})
			run(w)
		}, "stuck driver", `On 1 node, raw_exec is unhealthy: it is tired.`},
		{"host network", func(w *world) {
			w.node()
			run(w, port(80), func(s spec) { s.group.Networks[0].ReservedPorts[0].HostNetwork = "public" })
		}, "stuck network", `The host network "public" is missing
			There is "default" on 1 node.`},
		{"network mode", func(w *world) {
			w.node()
			run(w, func(s spec) { s.group.Networks = []*api.NetworkResource{{Mode: "cni/mesh"}} })
		}, "stuck network", `The network mode "cni/mesh" is missing`},
		{"volume", func(w *world) {
			w.node()
			w.node(offering(model.HostVolumeInfo{Name: "db", ReadOnly: true}))
			run(w, volume(api.VolumeRequest{Source: "db"}))
		}, "stuck volume", `The host volume "db" cannot be had on all 2 available nodes.
			On 1 node, there is no volume "db".
			On 1 node, "db" is read-only, and the group asks to write.`},
		{"memory", func(w *world) {
			w.node()
			w.batch(named("hog"), memory(8000))
			run(w, memory(500))
		}, "stuck resources", `an allocation asks for 500 MiB.
			most that is free is 192 MiB, on n1 (ID).
			There, 8000 MiB is held by allocation ID of the job "hog".`},
		{"port", func(w *world) {
			w.node()
			w.batch(named("proxy"), w.inNamespace("edge"), port(80))
			run(w, port(80))
		}, "stuck port", `Port 80 ("http") is taken on
			On n1 (ID) it is held by allocation ID of the job "proxy" in the namespace "edge".
			nomad job stop -namespace=edge proxy`},
	}
}

func TestNoNodeHasRoom(t *testing.T) {
	asking := func(r api.Resources) func(spec) { return func(s spec) { s.task.Resources = &r } }
	check(t, []scene{
		{"more than any node has", func(w *world) {
			w.node()
			w.node(func(n *model.Node) { n.NodeResources.Memory.MemoryMB = 9000 })
			w.batch(memory(10000))
		}, "stuck resources", `There is too little memory on all 2 available nodes: an allocation asks for 10000 MiB.
			The most that is free is 9000 MiB, on n2 (ID).
			Even empty, none has more than 9000 MiB.`},
		{"a large node that lacks something else", func(w *world) {
			w.node(withMemory(65536))
			w.batch(named("busy"), asking(api.Resources{CPU: new(4000), MemoryMB: new(536)}))
			w.node(withMemory(4096))
			w.batch(memory(8192))
		}, "stuck resources resources", `too little memory on 1 of 2 available nodes
			The most that is free is 65000 MiB, on n1 (ID), which is ruled out by a lack of cpu.
			Even empty, none that lacks it has more than 4096 MiB.
			!none has more than`},
		{"a node that lacks two things counts for both", func(w *world) {
			w.node(withMemory(6000))
			w.batch(named("busy"), asking(api.Resources{CPU: new(4000)}))
			w.node(withMemory(4096))
			w.batch(memory(8192))
		}, "stuck resources resources", `too little memory on all 2 available nodes
			Even empty, none has more than 6000 MiB.`},
		{"only a node that is large enough is worth clearing", func(w *world) {
			w.node(withMemory(9000))
			w.batch(named("hog"), memory(8000))
			w.node(withMemory(4096))
			w.batch(memory(5000))
		}, "stuck resources", `The most that is free is 4096 MiB, on n2 (ID).
			n1 (ID) is large enough, and has 1000 MiB free.
			There, 8000 MiB is held by`},
		{"a larger node that does not qualify", func(w *world) {
			w.node(withMemory(65536))
			w.node(meta("gpu", "yes"))
			w.batch(constrained("${meta.gpu}", "=", "yes"), memory(9000))
		}, "stuck resources", `Among the nodes that qualify, the most that is free is 8192 MiB`},
		{"some fit", func(w *world) {
			w.node()
			w.healthy(w.batch(times(5), asking(api.Resources{CPU: new(1500)})))
		}, "stuck resources", `2 of 5 allocations running.
			too little CPU on the only available node: an allocation asks for 1500 MHz.
			The most that is free is 1000 MHz
			nomad job scale app web 2`},
		{"a deployment forbids scaling", func(w *world) {
			w.node()
			w.healthy(w.service(times(3), memory(4000)))
		}, "stuck resources deploying", `!job scale
			Group "web" has 2 of 3 allocations healthy.`},
		{"cores", func(w *world) {
			w.node()
			w.batch(named("pinned"), asking(api.Resources{Cores: new(3)}))
			w.batch(asking(api.Resources{Cores: new(2)}))
		}, "stuck resources", `an allocation asks for 2 cores.
			The most that is free is 1 core,
			3 cores is held by`},
		{"the time of cores", func(w *world) {
			w.node()
			w.batch(named("busy"), asking(api.Resources{CPU: new(3500)}))
			w.batch(asking(api.Resources{Cores: new(1)}))
		}, "stuck resources", `and the whole time of 1 core.
			The most that is free is 500 MHz`},
		{"disk", func(w *world) {
			w.node()
			w.batch(func(s spec) { s.group.EphemeralDisk = &api.EphemeralDisk{SizeMB: new(200000)} })
		}, "stuck resources", `too little disk`},
		{"the nearest nodes give the cause", func(w *world) {
			w.node()
			w.node()
			w.node(meta("gpu", "yes"))
			w.batch(constrained("${meta.gpu}", "=", "yes"), memory(9000))
		}, "stuck resources", `on 1 of 3 available nodes
			Other nodes are ruled out: 2 by the constraint ${meta.gpu} = "yes".`},
		{"node_max_allocs", func(w *world) {
			w.node(func(n *model.Node) { n.NodeMaxAllocs = 1 })
			w.healthy(w.batch(times(2)))
		}, "stuck resources", `n1 (ID) takes 1 allocation.`},
		{"its own port", func(w *world) {
			w.node()
			w.healthy(w.batch(times(2), port(80)))
		}, "stuck port", `held by allocation ID of this job.
			!job stop`},
		{"a reserved port", func(w *world) {
			w.node(func(n *model.Node) { n.ReservedResources.Networks.ReservedHostPorts = "22,80" })
			w.batch(port(80))
		}, "stuck port", `On n1 (ID) the client's configuration reserves it.`},
		{"dynamic ports", func(w *world) {
			w.node(func(n *model.Node) { n.NodeResources.MinDynamicPort, n.NodeResources.MaxDynamicPort = 20000, 20000 })
			w.batch(func(s spec) {
				s.group.Networks = []*api.NetworkResource{{DynamicPorts: []api.Port{{Label: "a"}, {Label: "b"}}}}
			})
		}, "stuck port", `n1 (ID) has the ports 20000 to 20000.`},
		{"distinct_hosts", func(w *world) {
			w.node()
			w.node()
			w.healthy(w.batch(times(3), constrained("", "distinct_hosts", "true")))
		}, "stuck distinct", `distinct_hosts allows one allocation on a node, which rules out all 2 available nodes.
			nomad job scale app web 2`},
		{"distinct_property", func(w *world) {
			w.node(meta("rack", "r1"))
			w.node()
			w.healthy(w.batch(times(3), constrained("${meta.rack}", "distinct_property", "2")))
		}, "stuck distinct", `allows 2 allocations for each value of ${meta.rack}
			${meta.rack} is "r1" on 1 node and not set on 1 node.`},
		{"a system job, on one node of three", func(w *world) {
			w.node()
			w.node()
			w.node(func(n *model.Node) { n.NodeResources.Memory.MemoryMB = 100 })
			w.healthy(w.run(model.JobTypeSystem, withoutDeployments))
		}, "stuck resources", `2 of 3 allocations running.
			too little memory on 1 node:
			Among the nodes that have no room for it, the most that is free is 100 MiB, on n3 (ID).`},
		{"an update that does not fit where the old version runs", func(w *world) {
			w.node()
			w.healthy(w.service())
			w.service(memory(9000))
		}, "stuck resources deploying", `1 of 1 allocation running.
			The most that is free is 8192 MiB`},
		{"a volume for each allocation", func(w *world) {
			w.node(offering(model.HostVolumeInfo{Name: "db[0]"}))
			w.healthy(w.batch(times(3), volume(api.VolumeRequest{Source: "db", PerAlloc: true})))
		}, "stuck volume volume", `"db[1]" cannot be had
			"db[2]" cannot be had
			!db[0]`},
		{"a sticky volume", func(w *world) {
			w.node(offering(model.HostVolumeInfo{Name: "db"}))
			allocs := w.service(withoutDeployments, volume(api.VolumeRequest{Source: "db", Sticky: true}))
			w.node(offering(model.HostVolumeInfo{Name: "db"}))
			w.expire(allocs[0].NodeID)
		}, "stuck volume nodes-down", `"db" is sticky: claim ID binds
			nomad volume claim list -job=app
			n1 (ID) has been down`},
		{"a volume with one writer", func(w *world) {
			w.singleWriterVolume()
			w.batch(named("writer"), writesAlone)
			w.batch(writesAlone)
		}, "stuck volume", `"db" allows one writer, and is used by allocation ID of the job "writer".`},
		{"the same for a system job", func(w *world) {
			w.singleWriterVolume()
			w.batch(named("writer"), writesAlone)
			w.run(model.JobTypeSysBatch, writesAlone)
		}, "stuck volume", `"db" allows one writer`},
		{"more groups than are examined", func(w *world) {
			for range 200 {
				w.node()
			}
			w.batch(memory(9000), copies(201))
		}, "stuck" + strings.Repeat(" resources", 200) + " not-examined", `It is not examined further`},
		{"nodes that take nothing count towards that", func(w *world) {
			w.node()
			for range 399 {
				w.ineligible(w.node())
			}
			w.batch(memory(9000), copies(101))
		}, "stuck" + strings.Repeat(" resources", 100) + " not-examined", ``},
	})
}

var writesAlone = volume(api.VolumeRequest{Source: "db", AccessMode: string(model.AccessSingleWriter), AttachmentMode: string(model.AttachFileSystem)})

func (w *world) singleWriterVolume() {
	id := w.NewID()
	node := w.node(offering(model.HostVolumeInfo{Name: "db", ID: id}))
	do(w, state.PutHostVolume{Volume: &model.HostVolume{
		Namespace: model.DefaultNamespace, ID: id, Name: "db", NodeID: node.ID, NodePool: node.NodePool,
		RequestedCapabilities: []*model.HostVolumeCapability{{AttachmentMode: model.AttachFileSystem, AccessMode: model.AccessSingleWriter}},
	}})
}

// copies makes that many groups of the job's one.
func copies(n int) func(spec) {
	return func(s spec) {
		for i := 1; i < n; i++ {
			group := *s.group
			group.Name = new(fmt.Sprint("web", i))
			s.job.AddTaskGroup(&group)
		}
	}
}

func TestTheSchedulerHasYetToAct(t *testing.T) {
	submit := func(w *world) {
		w.node()
		do(w, state.RegisterJob{Job: w.job(model.JobTypeService, times(2))})
	}
	check(t, []scene{
		{"queued", submit, "waiting queued", `The scheduler has 2 allocations to place`},
		{"for long", func(w *world) { submit(w); w.pass(time.Minute) }, "stuck queued", `was made 1m ago, and is pending.`},
		{"paused", func(w *world) { w.pause(); submit(w) }, "stuck scheduler-paused", `nomad operator scheduler set-config -pause-eval-broker=false`},
		{"no workers", func(w *world) { w.unscheduled = true; submit(w) }, "stuck scheduler-paused", `no scheduler for service jobs`},
		{"paused, with an update to make", func(w *world) {
			w.node()
			w.healthy(w.service(times(2)))
			w.pause()
			do(w, state.RegisterJob{Job: w.job(model.JobTypeService)})
		}, "stuck scheduler-paused", `2 allocations to update or stop`},
		{"a system job's allocation that a user stopped", func(w *world) {
			w.node()
			allocs := w.run(model.JobTypeSystem)
			w.healthy(allocs)
			do(w, state.StopAlloc{ID: allocs[0].ID})
			w.Schedule()
		}, "stuck not-evaluated", `nomad job eval app`},
	})
}

func (w *world) pause() {
	config := model.DefaultSchedulerConfiguration()
	config.PauseEvalBroker = true
	do(w, state.SetSchedulerConfig{Config: config})
}
