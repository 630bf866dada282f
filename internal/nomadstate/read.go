package nomadstate

import (
	"errors"
	"fmt"
	"io"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/msgpack"
	"github.com/drover-sched/drover/internal/snapshot"
)

// ReadArchive reads and checks a whole file of `nomad operator snapshot save`.
func ReadArchive(archive io.Reader) (state *State, meta snapshot.Meta, err error) {
	meta, err = snapshot.Read(archive, func(r io.Reader) (err error) {
		state, err = Read(r)
		return err
	})
	if err != nil {
		return nil, meta, err
	}
	return state, meta, nil
}

// Read reads the state of an archive. Its jobs and nodes come normalized, as if they had been registered with Drover.
func Read(state io.Reader) (*State, error) {
	var byCode [256]*recordType
	for _, t := range recordTypes() {
		byCode[t.code] = &t
	}
	l := &loader{state: &State{Unknown: map[byte]int{}}, versions: map[versionID]*model.Job{}}
	err := eachRecord(state, func(code byte, value []byte) error {
		if t := byCode[code]; t == nil {
			l.state.Unknown[code]++
		} else if err := t.read(l, value); err != nil {
			return fmt.Errorf("%s: %w", t.name, err)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return l.state, nil
}

type loader struct {
	state    *State
	versions map[versionID]*model.Job
	scratch  []byte
}

// versionID names a job version. Its fields have the names of the job's.
type versionID struct {
	Namespace, ID           string
	Version, JobModifyIndex uint64
}

func (*loader) node(value []byte) (*model.Node, error) {
	node, err := decode[model.Node](value)
	if err != nil {
		return nil, err
	}
	return model.NormalizeNode(node)
}

func (l *loader) job(value []byte) (*model.Job, error) {
	job := &model.Job{}
	if err := msgpack.Unmarshal(value, job); err != nil {
		return nil, err
	}
	if err := job.Normalize(); err != nil {
		return nil, fmt.Errorf("job %q: %w", job.ID, err)
	}
	if id := (versionID{job.Namespace, job.ID, job.Version, job.JobModifyIndex}); l.versions[id] == nil {
		l.versions[id] = job
	}
	return job, nil
}

// alloc decodes only what Drover stores. That is a small part of the record, which has a whole copy of the job.
func (l *loader) alloc(value []byte) (_ *model.Allocation, err error) {
	var job []byte
	l.scratch, err = msgpack.KeepFields(l.scratch[:0], value, func(name, value []byte) bool {
		switch string(name) {
		case "Job":
			job = value
		case "Resources", "SharedResources", "TaskResources", "SignedIdentities":
		default:
			return true
		}
		return false
	})
	if err != nil {
		return nil, err
	}
	alloc := &model.Allocation{}
	if err := msgpack.Unmarshal(l.scratch, alloc); err != nil {
		return nil, err
	}
	if err := checkAlloc(*alloc); err != nil {
		return nil, fmt.Errorf("allocation %q: %w", alloc.ID, err)
	}
	if alloc.Job, err = l.sharedJob(job); err != nil {
		return nil, fmt.Errorf("the job of allocation %q: %w", alloc.ID, err)
	}
	return alloc, nil
}

func checkAlloc(alloc model.Allocation) error {
	if alloc.AllocatedResources == nil {
		return errors.New("it has no resources")
	}
	resources := *alloc.AllocatedResources
	resources.TaskLifecycles, alloc.AllocatedResources = nil, &resources // null for a main task
	return refuseNulls(&alloc)
}

// sharedJob decodes a job version only the first time that it is met.
func (l *loader) sharedJob(value []byte) (_ *model.Job, err error) {
	l.scratch, err = msgpack.KeepFields(l.scratch[:0], value, func(name, _ []byte) bool {
		return string(name) == "Namespace" || string(name) == "ID" || string(name) == "Version" || string(name) == "JobModifyIndex"
	})
	if err != nil {
		return nil, err
	}
	var id versionID
	if err := msgpack.Unmarshal(l.scratch, &id); err != nil {
		return nil, err
	}
	if job, met := l.versions[id]; met {
		return job, nil
	}
	return l.job(value)
}
