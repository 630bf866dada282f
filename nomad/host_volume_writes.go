package nomad

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"sync"
	"time"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/internal/uuid"
	"github.com/drover-sched/drover/nomad/state"
	"github.com/drover-sched/drover/scheduler/place"
)

// volumeWait bounds a change to a volume. Most of it is for a client that deletes many files.
const volumeWait = 2 * time.Minute

// volumeWriter changes dynamic host volumes: on their nodes, and then in the state.
type volumeWriter struct {
	*Server
	// turns has volumes of one name changed one at a time, so that two new ones do not choose the same node.
	turns [64]sync.Mutex
}

// takeTurn returns a context that outlasts the user's patience, so that node and state are left in agreement.
func (w *volumeWriter) takeTurn(ctx context.Context, name string) (_ context.Context, done func()) {
	turn := &w.turns[int(crc32.ChecksumIEEE([]byte(name)))%len(w.turns)]
	turn.Lock()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), volumeWait)
	return ctx, func() {
		cancel()
		turn.Unlock()
	}
}

func (w *volumeWriter) create(ctx context.Context, req *op.HostVolumeWriteRequest) (*op.HostVolumeWriteReply, error) {
	return w.put(ctx, req, w.locate, func(ctx context.Context, volume *model.HostVolume) error {
		made, err := askVolumeNode(ctx, w.Server, op.MakeVolumeOnNode, volume)
		if err == nil {
			volume.HostPath, volume.CapacityBytes = made.HostPath, made.CapacityBytes
		}
		return err
	})
}

func (w *volumeWriter) register(ctx context.Context, req *op.HostVolumeWriteRequest) (*op.HostVolumeWriteReply, error) {
	located := func(volume *model.HostVolume) error {
		switch {
		case volume.NodeID == "":
			return errors.New("cannot register volume: node ID is required")
		case volume.HostPath == "":
			return errors.New("cannot register volume: host path is required")
		}
		return nil
	}
	return w.put(ctx, req, located, func(ctx context.Context, volume *model.HostVolume) error {
		_, err := askVolumeNode(ctx, w.Server, op.AdoptVolumeOnNode, volume)
		return err
	})
}

// locate gives a volume that is to be created a node, unless it names one.
func (w *volumeWriter) locate(volume *model.HostVolume) error {
	if volume.PluginID == "" {
		return fmt.Errorf("cannot create volume: plugin ID is required, such as %q", model.MkdirPlugin)
	}
	if volume.NodeID != "" {
		return nil
	}
	now := w.store.Read()
	if _, ok := now.NodePool(volume.NodePool); !ok && volume.NodePool != "" {
		return fmt.Errorf("node pool %q does not exist", volume.NodePool)
	}
	node, err := place.VolumeHost(volume, now.Nodes(), now.HostVolumeNames)
	if err != nil {
		return fmt.Errorf("could not place volume %q: %w", volume.Name, err)
	}
	volume.NodeID = node.ID
	return nil
}

// put stores a new or changed volume, once locate has settled its node and provide has had the node offer it.
func (w *volumeWriter) put(ctx context.Context, req *op.HostVolumeWriteRequest,
	locate func(*model.HostVolume) error, provide func(context.Context, *model.HostVolume) error,
) (*op.HostVolumeWriteReply, error) {
	if req.Volume == nil {
		return nil, op.BadRequest("missing volume definition")
	}
	if err := req.Volume.Validate(); err != nil {
		return nil, fmt.Errorf("volume validation failed: %w", err)
	}
	ctx, done := w.takeTurn(ctx, req.Volume.Name)
	defer done()
	volume, err := w.complete(*req.Volume, req.Namespace)
	if err != nil {
		return nil, err
	}
	if err := locate(volume); err != nil {
		return nil, err
	}
	if err := w.store.Read().CheckHostVolume(volume); err != nil {
		return nil, fmt.Errorf("validating volume %q against state failed: %w", volume.Name, err)
	}
	if err := provide(ctx, volume); err != nil {
		return nil, err
	}
	stored, index, err := state.Commit(ctx, w.consensus, state.PutHostVolume{Volume: volume})
	if err != nil && req.Volume.ID == "" { // else its name would stay taken on the node
		_, undoErr := askVolumeNode(ctx, w.Server, op.RemoveVolumeOnNode, volume)
		err = errors.Join(err, undoErr)
	}
	return &op.HostVolumeWriteReply{WriteMeta: op.WriteMeta{Index: index}, Volume: stored}, err
}

// complete fills in what a user left out: from the volume of that ID, if one is named.
func (w *volumeWriter) complete(volume model.HostVolume, namespace string) (*model.HostVolume, error) {
	volume.Namespace = cmp.Or(volume.Namespace, namespace)
	old, exists := w.store.Read().HostVolume(volume.Key())
	switch {
	case exists:
		volume.NodeID, volume.PluginID = cmp.Or(volume.NodeID, old.NodeID), cmp.Or(volume.PluginID, old.PluginID)
		volume.HostPath = cmp.Or(volume.HostPath, old.HostPath)
	case volume.ID != "":
		return nil, fmt.Errorf("cannot update volume %q: volume does not exist", volume.ID)
	default:
		volume.ID = uuid.New()
	}
	if len(volume.RequestedCapabilities) == 0 {
		volume.RequestedCapabilities = []*model.HostVolumeCapability{{AttachmentMode: model.AttachFileSystem, AccessMode: model.AccessWriter}}
	}
	return &volume, nil
}

// delete withdraws a volume first, so that no plan puts an allocation on it while its data goes.
func (w *volumeWriter) delete(ctx context.Context, req *op.HostVolumeDeleteRequest) (*op.WriteMeta, error) {
	id := model.NamespacedID{Namespace: req.Namespace, ID: req.VolumeID}
	if known, ok := w.store.Read().HostVolume(id); ok {
		var done func()
		ctx, done = w.takeTurn(ctx, known.Name)
		defer done()
	}
	volume, _, err := state.Commit(ctx, w.consensus, state.WithdrawHostVolume{ID: id})
	if err != nil {
		return nil, err
	}
	_, err = askVolumeNode(ctx, w.Server, op.RemoveVolumeOnNode, volume)
	ctx = context.WithoutCancel(ctx) // the node may have used up the time
	if err != nil && !req.Force {
		_, _, undoErr := state.Commit(ctx, w.consensus, state.WithdrawHostVolume{ID: id, Undo: true})
		return nil, errors.Join(err, undoErr)
	}
	return commit(ctx, w.Server, state.DeleteHostVolume{ID: id})
}

func askVolumeNode[Reply any](ctx context.Context, s *Server, o op.Op[*op.NodeVolumeRequest, Reply], v *model.HostVolume) (reply *Reply, err error) {
	req := &op.NodeVolumeRequest{
		ID: v.ID, Name: v.Name, PluginID: v.PluginID, HostPath: v.HostPath, Parameters: v.Parameters, CapacityBytes: v.CapacityBytes,
		RequestedCapacityMinBytes: v.RequestedCapacityMinBytes, RequestedCapacityMaxBytes: v.RequestedCapacityMaxBytes,
	}
	req.Region, req.Namespace, req.NodeID = s.config.Region, v.Namespace, v.NodeID
	req.AuthToken = model.Credential(s.pass)
	err = s.toNode(ctx, req, func(ctx context.Context, node op.Caller) (err error) {
		reply, err = o.Call(ctx, node, req)
		return err
	})
	if err != nil { // only its text: a path that the node lacks is no 404
		return nil, errors.New(o.NodeName() + " error: " + err.Error())
	}
	return reply, nil
}
