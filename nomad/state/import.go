package state

import (
	"cmp"
	"slices"
	"time"

	"github.com/drover-sched/drover/internal/keywrap"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/nomadstate"
)

// Import turns the state of a Nomad snapshot into Drover's.
type Import struct {
	From *nomadstate.State // which is taken over
	// Current is the state that is to be replaced. It gives the settings that Nomad does not save.
	Current *Reader
	// Index is above all in From. Rows keep their own: it goes to what the import has to add or change.
	Index  uint64
	Now    time.Time
	IDSeed string
}

// Build returns the new state, or the nomadstate.Obstacles. No store changes.
func (c Import) Build() (*Reader, error) {
	if found := c.From.Obstacles(); len(found) > 0 {
		return nil, found
	}
	built := New()
	_, err := transact(built.begin(c.Index, entryHeader{Time: c.Now.UnixNano(), Seed: c.IDSeed}), func(tx *Txn) (any, error) {
		im := &importer{tx: tx, from: c.From, current: c.Current}
		for _, crossing := range crossings() {
			crossing.in(im)
		}
		return Done{}, nil
	})
	if err != nil {
		return nil, err
	}
	return built.Read(), nil
}

// importer puts rows straight into their tables, since the tables' writers would give them new indexes.
type importer struct {
	tx      *Txn
	from    *nomadstate.State
	current *Reader
}

func (im *importer) watermark() {
	for _, t := range tables {
		im.tx.tablesWritten[t.name()] = struct{}{}
	}
}

func (im *importer) cluster() {
	for _, cluster := range im.from.Cluster {
		clusterTable.put(im.tx, &Cluster{ClusterID: cluster.ClusterID, CreateTime: cluster.CreateTime, KeptVersions: im.current.KeptVersions()})
	}
	if len(im.from.Cluster) == 0 { // without one, the next leader would set the cluster up anew
		clusterTable.putAll(im.tx, clusterTable.all(im.current))
	}
}

func (im *importer) autopilot() { autopilotTable.putAll(im.tx, autopilotTable.all(im.current)) }

func (im *importer) nodes() { nodeTable.putAll(im.tx, im.from.Nodes) }

// rootKeys leaves behind the keys that cannot be used. Nothing needs those, or they would be obstacles.
func (im *importer) rootKeys() {
	for _, rootKey := range im.from.RootKeys {
		if _, _, err := keywrap.Unwrap(rootKey); err != nil {
			continue
		}
		// The others would go back to Nomad without the parts that only their providers know.
		rootKey.WrappedKeys = slices.DeleteFunc(rootKey.WrappedKeys, func(w *model.WrappedKey) bool { return w.Provider != model.WrapperAEAD })
		if !slices.Contains([]model.RootKeyState{model.KeyActive, model.KeyPrepublished, model.KeyRekeying}, rootKey.State) {
			rootKey.State = model.KeyInactive // which Nomad also calls deprecated
		}
		rootKeyTable.put(im.tx, rootKey)
	}
}

func (im *importer) variables() { variableTable.putAll(im.tx, im.from.Variables) }

func (im *importer) evals() {
	const housekeeping = "_core" // the type of the evaluations by which Nomad collects garbage
	for _, eval := range im.from.Evals {
		if eval.Type != housekeeping {
			eval.ClassEligibility, eval.EscapedComputedClass = nil, false
			evalTable.put(im.tx, eval)
		}
	}
}

func (im *importer) allocs() {
	im.from.Allocs = slices.DeleteFunc(im.from.Allocs, func(a *model.Allocation) bool {
		_, hasGroup := a.Group()
		return !hasGroup // and so has ended, or it would be an obstacle
	})
	keys, active := map[string]bool{}, im.tx.ActiveKeyID()
	for rootKey := range im.tx.RootKeys() {
		keys[rootKey.KeyID] = true
	}
	for _, alloc := range im.from.Allocs {
		if !keys[alloc.SigningKeyID] && !alloc.ClientStatus.Terminal() {
			alloc.SigningKeyID = active
		}
		allocTable.put(im.tx, alloc)
	}
}

func (im *importer) nodeLoads() {
	loads := map[string]*nodeLoad{}
	loadOf := func(nodeID string) *nodeLoad {
		if loads[nodeID] == nil {
			loads[nodeID] = &nodeLoad{NodeID: nodeID, Index: im.tx.index}
		}
		return loads[nodeID]
	}
	for _, node := range im.from.Nodes {
		loadOf(node.ID)
	}
	for _, alloc := range im.from.Allocs {
		loadOf(alloc.NodeID).add(alloc)
	}
	for _, load := range loads {
		nodeLoadTable.put(im.tx, load)
	}
}

// deployments has each that is under way take its next step, which in Nomad may lag behind the verdicts.
func (im *importer) deployments() {
	for _, d := range im.from.Deployments {
		deploymentTable.put(im.tx, d)
		if !d.Active() {
			continue
		}
		im.tx.stirred = append(im.tx.stirred, d.ID)
		if _, ok := im.tx.deployedJob(d); ok && d.Status == model.DeploymentRunning {
			im.tx.evaluateDeployment(d)
		}
	}
}

// services leaves out those that Nomad has kept beyond their allocation or their node.
func (im *importer) services() {
	for _, service := range im.from.Services {
		alloc, _ := im.tx.Alloc(service.AllocID)
		if node, _ := im.tx.Node(service.NodeID); allocServes(alloc) && nodeServes(node) {
			if service.Tags == nil {
				service.Tags = []string{}
			}
			serviceTable.put(im.tx, service)
		}
	}
}

func (im *importer) hostVolumes() {
	for _, volume := range im.from.HostVolumes {
		node, _ := im.tx.Node(volume.NodeID)
		volume.State, volume.Allocations = volume.StateOn(node), nil
		hostVolumeTable.put(im.tx, volume)
	}
}

// volumeClaims makes them anew from the allocations that hold them, since Nomad does not save them.
func (im *importer) volumeClaims() {
	for _, alloc := range im.from.Allocs {
		group, _ := alloc.Group()
		if len(group.Volumes) == 0 || alloc.Terminal() && !alloc.AwaitsReplacement() {
			continue
		}
		node, nodeKnown := im.tx.Node(alloc.NodeID)
		_, mounts := im.tx.Job(alloc.JobKey())
		for _, request := range group.Volumes {
			mounts = mounts && nodeKnown && (!request.Sticky || node.HostVolumes[request.Source] != nil)
		}
		if mounts {
			im.tx.claimVolumes(alloc)
		}
	}
}

func (im *importer) aclBootstrap() {
	for _, index := range im.from.Indexes {
		if index.Key == nomadstate.BootstrapIndex {
			aclBootstrapTable.put(im.tx, &aclBootstrap{Index: cmp.Or(index.Value, builtInIndex)})
		}
	}
}
