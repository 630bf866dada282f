package network

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	cni "github.com/containerd/go-cni"

	"github.com/drover-sched/drover/internal/model"
)

// record is all that it takes to undo a network, whatever has become of the job and of the client's settings.
type record struct {
	// ID tells this network from one that the allocation had before.
	ID      string
	AllocID string
	Boot    string
	// Maker is the driver that holds the namespace, or "" for the client itself.
	Maker     string
	Namespace string

	// Plugins is nil for the mode "none".
	Plugins *chain
	Ports   []cni.PortMapping
	Args    map[string]string
	// Begun lists the plugins that may have something to undo, and Refused says that the last of them failed.
	Begun   []int
	Refused bool
	// Result is the answer of the last plugin that succeeded.
	Result json.RawMessage `json:",omitempty"`

	// Status is set only while the network is whole.
	Status *model.AllocNetworkStatus
}

func (m *Manager) recordPath(allocID string) string {
	return filepath.Join(m.dir, allocID, "network.json")
}

func (m *Manager) load(allocID string) (*record, error) {
	path := m.recordPath(allocID)
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	r := &record{}
	if err := json.Unmarshal(data, r); err != nil {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	}
	return r, nil
}

// save waits for the disk, since what some plugins keep outlasts a loss of power too.
func (m *Manager) save(r *record) error {
	path := m.recordPath(r.AllocID)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.Create(path + ".new")
	if err != nil {
		return err
	}
	if err := errors.Join(json.NewEncoder(file).Encode(r), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
