package model

import (
	"maps"
	"slices"
	"time"
)

// TaskGroup is a set of tasks that are placed together, as one allocation, Count times.
type TaskGroup struct {
	Name             string
	Count            int
	Update           *UpdateStrategy
	Migrate          *MigrateStrategy
	Constraints      []*Constraint
	Scaling          *ScalingPolicy
	RestartPolicy    *RestartPolicy
	Disconnect       *DisconnectStrategy
	Tasks            []*Task
	EphemeralDisk    *EphemeralDisk
	Meta             map[string]string
	ReschedulePolicy *ReschedulePolicy
	Affinities       []*Affinity
	Spreads          []*Spread
	Networks         []*NetworkResource
	Consul           *Consul
	Services         []*Service
	Volumes          map[string]*VolumeRequest
	ShutdownDelay    *time.Duration

	// Retired: these have no effect, and registration warns of them.

	StopAfterClientDisconnect *time.Duration
	MaxClientDisconnect       *time.Duration
	PreventRescheduleOnLost   bool
}

// EphemeralDisk is the space that an allocation's directory may use.
type EphemeralDisk struct {
	Sticky  bool
	SizeMB  int
	Migrate bool
}

// Task finds a task by name.
func (g *TaskGroup) Task(name string) (*Task, bool) {
	i := slices.IndexFunc(g.Tasks, func(t *Task) bool { return t.Name == name })
	if i < 0 {
		return nil, false
	}
	return g.Tasks[i], true
}

// MergedMeta returns the meta that a task sees: its own over its group's over the job's.
func (j *Job) MergedMeta(group *TaskGroup, task *Task) map[string]string {
	merged := make(map[string]string, len(j.Meta)+len(group.Meta)+len(task.Meta))
	maps.Copy(merged, j.Meta)
	maps.Copy(merged, group.Meta)
	maps.Copy(merged, task.Meta)
	return merged
}
