package planner

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/internal/uuid"
)

// passesPerCore keeps a core busy with one pass while another waits for its commit.
const passesPerCore = 2

// CoreScheduler is Nomad's name for collection, which cannot be switched off. No evaluation has this type.
const CoreScheduler model.JobType = "_core"

// AllSchedulers returns the types that can be enabled.
func AllSchedulers() []model.JobType {
	return []model.JobType{model.JobTypeService, model.JobTypeBatch, model.JobTypeSystem, model.JobTypeSysBatch, CoreScheduler}
}

// Crew holds how a server schedules. It outlasts the server's terms as leader.
type Crew struct{ current atomic.Pointer[Shift] }

// Shift is one setting of a Crew, for as long as it is in force.
type Shift struct {
	op.WorkerConfig
	ID    string
	Began time.Time

	lasts context.Context
	end   context.CancelFunc
}

// Planners returns how many passes run side by side.
func (s *Shift) Planners() int { return passesPerCore * s.NumSchedulers }

// NewCrew returns a crew that schedules on that many cores: the types given, or else all.
func NewCrew(cores int, only ...model.JobType) *Crew {
	c := &Crew{}
	c.Set(op.WorkerConfig{NumSchedulers: cores, EnabledSchedulers: slices.DeleteFunc(AllSchedulers(), func(t model.JobType) bool {
		return len(only) > 0 && t != CoreScheduler && !slices.Contains(only, t)
	})})
	return c
}

// Shift returns the setting in force.
func (c *Crew) Shift() *Shift { return c.current.Load() }

// Set replaces it. Passes that are under way finish first.
func (c *Crew) Set(config op.WorkerConfig) {
	next := &Shift{WorkerConfig: config, ID: uuid.New(), Began: time.Now()}
	next.lasts, next.end = context.WithCancel(context.Background())
	if old := c.current.Swap(next); old != nil {
		old.end()
	}
}
