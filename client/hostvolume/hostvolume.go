// Package hostvolume keeps a node's host volumes, static and dynamic, and mounts them in tasks.
package hostvolume

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/drover-sched/drover/client/state"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/internal/uuid"
)

// Offer is a node's volumes by name. It is replaced, never changed.
type Offer = map[string]*model.HostVolumeInfo

// Config is what a Keeper works with.
type Config struct {
	Static Offer
	// Dir holds the volumes of the mkdir plugin. It is created with the first.
	Dir   string
	Store *state.Store
	// Announce is given each new offer, in order.
	Announce func(Offer)
	Logger   hclog.Logger
}

// Keeper owns a node's volumes. Its methods are safe for concurrent use.
type Keeper struct {
	config Config

	mu      sync.Mutex                  // guards dynamic, and is held while a change is stored and announced
	dynamic map[string]state.HostVolume // by ID
}

// Restore checks the static volumes, and takes up the dynamic ones of an earlier run.
func Restore(config Config) (*Keeper, error) {
	for name, volume := range config.Static {
		if err := checkPath(volume.Path); err != nil {
			return nil, fmt.Errorf("host_volume %q: %w", name, err)
		}
	}
	dynamic, err := config.Store.HostVolumes()
	if err != nil {
		return nil, fmt.Errorf("reading the client's host volumes: %w", err)
	}
	for _, volume := range dynamic {
		if config.Static[volume.Name] != nil {
			config.Logger.Warn("a host_volume block hides the dynamic volume of its name", "name", volume.Name, "id", volume.ID)
		}
		if _, err := os.Stat(volume.Path); volume.Made && errors.Is(err, os.ErrNotExist) {
			err = makeDir(volume.Path, volume.Parameters)
			config.Logger.Warn("a volume's directory is gone, and is made again empty", "name", volume.Name, "path", volume.Path, "error", err)
		}
	}
	return &Keeper{config: config, dynamic: dynamic}, nil
}

func checkPath(path string) error {
	if !filepath.IsAbs(path) {
		return fmt.Errorf("the path %q is not absolute", path)
	}
	_, err := os.Stat(path)
	return err
}

// Offer returns the volumes that the node has now.
func (k *Keeper) Offer() Offer {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.offer()
}

func (k *Keeper) offer() Offer {
	if len(k.dynamic) == 0 {
		return k.config.Static
	}
	all := Offer{}
	for _, volume := range k.dynamic {
		all[volume.Name] = &model.HostVolumeInfo{Name: volume.Name, Path: volume.Path, ID: volume.ID}
	}
	maps.Copy(all, k.config.Static)
	return all
}

// Handle has mux answer what servers ask about volumes.
func (k *Keeper) Handle(mux *op.Mux) {
	op.Handle(mux, op.MakeVolumeOnNode, k.create)
	op.Handle(mux, op.AdoptVolumeOnNode, k.register)
	op.Handle(mux, op.RemoveVolumeOnNode, k.remove)
}

func (k *Keeper) create(_ context.Context, req *op.NodeVolumeRequest) (*op.NodeVolumeReply, error) {
	if req.PluginID != model.MkdirPlugin {
		return nil, fmt.Errorf("no such plugin: %q: Drover runs no external volume plugins, and has only %q", req.PluginID, model.MkdirPlugin)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if err := k.checkIdentity(req); err != nil {
		return nil, err
	}
	volume := state.HostVolume{ID: req.ID, Name: req.Name, Path: filepath.Join(k.config.Dir, req.ID), Made: true, Parameters: req.Parameters}
	old, known := k.dynamic[req.ID]
	if old.Made {
		volume.Path = old.Path
	}
	err := makeDir(volume.Path, volume.Parameters)
	if err == nil {
		err = k.keep(volume)
	}
	if err != nil && !known {
		_ = os.Remove(volume.Path) // if it was made at all, and only while it is empty
	}
	return &op.NodeVolumeReply{HostPath: volume.Path}, err
}

func (k *Keeper) register(_ context.Context, req *op.NodeVolumeRequest) (*op.Empty, error) {
	if err := checkPath(req.HostPath); err != nil {
		return nil, fmt.Errorf("could not verify host path for %q: %w", req.Name, err)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if err := k.checkIdentity(req); err != nil {
		return nil, err
	}
	volume := state.HostVolume{ID: req.ID, Name: req.Name, Path: req.HostPath}
	if old := k.dynamic[req.ID]; old.Path == volume.Path {
		volume.Made, volume.Parameters = old.Made, old.Parameters
	}
	return &op.Empty{}, k.keep(volume)
}

// checkIdentity refuses a name that is taken, and an ID that could not name a directory.
func (k *Keeper) checkIdentity(req *op.NodeVolumeRequest) error {
	if !uuid.Valid(req.ID) || req.Name == "" {
		return fmt.Errorf("a volume needs a name and a UUID, and has %q and %q", req.Name, req.ID)
	}
	if other := k.offer()[req.Name]; other != nil && other.ID != req.ID {
		return fmt.Errorf("volume name %q already exists on this node", req.Name)
	}
	return nil
}

// remove deletes only a directory that this node made, whatever path the request names. It can be repeated.
func (k *Keeper) remove(_ context.Context, req *op.NodeVolumeRequest) (*op.Empty, error) {
	k.mu.Lock()
	volume := k.dynamic[req.ID]
	k.mu.Unlock()
	if volume.Made { // this may take long, and tasks start meanwhile
		if err := os.RemoveAll(volume.Path); err != nil {
			return nil, err
		}
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	rest := maps.Clone(k.dynamic)
	delete(rest, req.ID)
	return &op.Empty{}, k.replace(rest)
}

func (k *Keeper) keep(volume state.HostVolume) error {
	all := map[string]state.HostVolume{}
	maps.Copy(all, k.dynamic)
	all[volume.ID] = volume
	time.AfterFunc(repeatAfter, k.announceAgain)
	return k.replace(all)
}

// repeatAfter is the time that a server gets to store a volume, once this node has answered.
const repeatAfter = 5 * time.Second

// announceAgain is for Nomad's servers. They retry a job that waits for a volume when the node registers,
// and not when the volume is stored. So the first announcement wakes the job in vain if it overtakes the answer.
func (k *Keeper) announceAgain() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.config.Announce(k.offer())
}

func (k *Keeper) replace(dynamic map[string]state.HostVolume) error {
	if err := k.config.Store.SetHostVolumes(dynamic); err != nil {
		return fmt.Errorf("storing the node's host volumes: %w", err)
	}
	k.dynamic = dynamic
	k.config.Announce(k.offer())
	return nil
}
