package consensus

import (
	"errors"
	"io"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/internal/telemetry"
	"github.com/drover-sched/drover/nomad/state"
)

// machine is the store as a raft.FSM.
type machine struct {
	store    *state.Store
	logger   hclog.Logger
	onCommit func(*raft.Log)
	// onSaved is told how long a snapshot took.
	onSaved func(time.Duration) error
}

// readAhead bounds the entries that are decoded and not yet applied.
const readAhead = 16

func (m *machine) Apply(entry *raft.Log) any { return m.apply(entry, state.Decode(entry.Data)) }

// ApplyBatch implements raft.BatchingFSM. Decoding is half the work of a replay, and can have a core of its own.
func (m *machine) ApplyBatch(entries []*raft.Log) []any {
	outcomes, decoded := make([]any, len(entries)), make(chan state.Decoded, min(readAhead, len(entries)))
	decodeAll := func() {
		for _, entry := range entries {
			if entry.Type == raft.LogCommand {
				decoded <- state.Decode(entry.Data)
			}
		}
	}
	if len(entries) == 1 {
		decodeAll()
	} else {
		go decodeAll()
	}
	for i, entry := range entries {
		if entry.Type == raft.LogCommand {
			outcomes[i] = m.apply(entry, <-decoded)
		}
	}
	return outcomes
}

func (m *machine) apply(entry *raft.Log, decoded state.Decoded) state.Outcome {
	m.onCommit(entry)
	began := time.Now()
	outcome, err := m.store.ApplyDecoded(entry.Index, decoded)
	if err != nil {
		// Skipping the entry would set this server's state apart from the others', unnoticed.
		panic("cannot apply the Raft log: " + err.Error())
	}
	// Raft itself times only whole batches.
	telemetry.Since("raft.fsm.apply", began, nil)
	if outcome.Planned() { // checking a plan is part of applying it
		telemetry.Since("nomad.plan.evaluate", began, nil)
	}
	if bug, ok := errors.AsType[*op.BugError](outcome.Err); ok {
		m.logger.Error("an entry could not be applied, and changed nothing", "index", entry.Index, "cause", bug.Cause, "stack", bug.Stack)
	}
	return outcome
}

func (m *machine) Snapshot() (raft.FSMSnapshot, error) {
	return snapshot{m.store.Read(), m.onSaved}, nil
}

func (m *machine) Restore(from io.ReadCloser) error {
	defer from.Close()
	return m.store.Restore(from)
}

type snapshot struct {
	state   *state.Reader
	onSaved func(time.Duration) error
}

func (s snapshot) Persist(sink raft.SnapshotSink) error {
	began := time.Now()
	err := s.state.Save(sink)
	if err == nil && s.onSaved != nil {
		err = s.onSaved(time.Since(began))
	}
	if err != nil {
		return errors.Join(err, sink.Cancel())
	}
	return sink.Close()
}

func (snapshot) Release() {}
