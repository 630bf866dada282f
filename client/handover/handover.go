// Package handover carries a node from the state directory of Nomad's client to one of Drover's.
package handover

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/drover-sched/drover/client/state"
	"github.com/drover-sched/drover/internal/model"
)

// Node is what Nomad's client has stored about itself.
type Node struct {
	ID      string
	Secret  model.Credential
	Meta    map[string]*string // dynamic; nil hides a static key
	Volumes []Volume           // dynamic
	// Unfinished are the tasks that had not ended when the agent stopped.
	Unfinished []Task
}

// Volume is a dynamic host volume.
type Volume struct {
	ID, Name, Path string
	Plugin         string // empty for a registered directory
	Parameters     map[string]string
}

// External reports whether a plugin that Drover cannot run made the volume.
func (v Volume) External() bool { return v.Plugin != "" && v.Plugin != model.MkdirPlugin }

// Task names a task of an allocation.
type Task struct{ AllocID, JobID, Name string }

// Check says what keeps Drover from taking the node over.
// With keepExternal, the volumes of external plugins do not.
func (n *Node) Check(keepExternal bool) error {
	var tasks, volumes []string
	for _, t := range n.Unfinished {
		tasks = append(tasks, fmt.Sprintf("task %q of job %q, allocation %.8s", t.Name, t.JobID, t.AllocID))
	}
	for _, v := range n.Volumes {
		if v.External() && !keepExternal {
			volumes = append(volumes, fmt.Sprintf("volume %q, of the plugin %q", v.Name, v.Plugin))
		}
	}
	return errors.Join(
		obstacle("Nomad's tasks were still running when its agent stopped", tasks,
			"Start that agent, drain the node of all its work, system jobs included, and stop the agent again."),
		obstacle("Drover runs no external volume plugins", volumes,
			"Delete these volumes, or keep their directories as registered ones with -keep-plugin-volumes."),
	)
}

func obstacle(what string, items []string, remedy string) error {
	if len(items) == 0 {
		return nil
	}
	return fmt.Errorf("%s:\n  %s\n%s", what, strings.Join(items, "\n  "), remedy)
}

// Write stores the node in a state directory that no client has used.
// Volumes stay where they are: the servers know their paths, and Nomad finds their latest files if the node goes back.
func (n *Node) Write(dir string) error {
	volumes := map[string]state.HostVolume{}
	for _, v := range n.Volumes {
		kept := state.HostVolume{ID: v.ID, Name: v.Name, Path: v.Path}
		if v.Plugin == model.MkdirPlugin {
			kept.Made, kept.Parameters = true, v.Parameters
		}
		volumes[v.ID] = kept
	}
	store, err := state.Open(dir, true)
	if err != nil {
		return err
	}
	if err := errors.Join(store.SetNodeMeta(n.Meta), store.SetHostVolumes(volumes), store.Close()); err != nil {
		return err
	}
	_, secretErr := state.KeepID(filepath.Join(dir, state.SecretFile), string(n.Secret), true)
	_, idErr := state.KeepID(filepath.Join(dir, state.NodeIDFile), n.ID, true)
	return cmp.Or(secretErr, idErr)
}
