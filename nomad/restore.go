package nomad

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"sync"
	"time"

	"github.com/drover-sched/drover/internal/keywrap"
	"github.com/drover-sched/drover/internal/nomadstate"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/internal/snapshot"
	"github.com/drover-sched/drover/internal/uuid"
	"github.com/drover-sched/drover/nomad/consensus"
	"github.com/drover-sched/drover/nomad/state"
)

// restoreGap is how many indexes a restore skips for each term. It must stay above what
// an earlier leader appended after a restore that only it took.
const restoreGap = 4096

// restoreSnapshot replaces the cluster's state. The leader's duties then start anew by themselves.
// Once the archive has arrived it takes its turn, since it then holds a second copy of the state in memory.
func (s *Server) restoreSnapshot(ctx context.Context, archive io.Reader, turn sync.Locker) (*op.SnapshotReply, error) {
	spool, err := s.newSpool()
	if err != nil {
		return nil, err
	}
	defer spool.Close()
	var records *nomadstate.State
	meta, err := snapshot.Read(archive, func(saved io.Reader) (err error) {
		if format, saved := snapshot.Sniff(saved); format == snapshot.Nomads {
			records, err = nomadstate.Read(saved)
		} else {
			_, err = io.Copy(spool, saved)
		}
		return err
	})
	if err != nil {
		return nil, restoreRefused(err)
	}
	turn.Lock()
	defer turn.Unlock()

	var savedIndex uint64
	if records != nil {
		savedIndex, err = s.convert(records, meta.Index, spool)
	} else {
		savedIndex, err = checkSaved(io.NewSectionReader(spool, 0, meta.Size))
	}
	if err != nil {
		return nil, restoreRefused(err)
	}
	if savedIndex = max(savedIndex, meta.Index); savedIndex > math.MaxInt64 {
		return nil, restoreRefused(fmt.Errorf("%w: its index is %d", snapshot.ErrDamaged, savedIndex))
	}
	var index uint64
	err = s.consensus.Exclusively(ctx, func(log consensus.Exclusive) (err error) {
		index, err = s.install(ctx, log, spool, savedIndex)
		return err
	})
	if errors.Is(err, errUndecided) {
		return nil, err
	} else if err != nil {
		return nil, restoreRefused(err)
	}
	s.logger.Info("restored a snapshot", "id", meta.ID, "saved_at_index", meta.Index, "index", index)
	return &op.SnapshotReply{QueryMeta: op.QueryMeta{Index: index, KnownLeader: true}}, nil
}

// checkSaved returns the index of a state in Drover's format. Raft takes a
// refusal by the store for a fatal error, so a scratch store has its say first.
func checkSaved(saved io.Reader) (uint64, error) {
	loaded, err := state.LoadSnapshot(saved)
	if err != nil {
		return 0, err
	}
	for key := range loaded.RootKeys() {
		if _, _, err := keywrap.Unwrap(key); err != nil {
			return 0, fmt.Errorf("root key %q is not usable: %w", key.KeyID, err)
		}
	}
	return loaded.Index(), nil
}

// convert writes Nomad's records in Drover's format, which alone goes into Raft, and returns their index.
func (s *Server) convert(records *nomadstate.State, index uint64, to io.Writer) (uint64, error) {
	for _, table := range records.Indexes {
		index = max(index, table.Value)
	}
	imported, err := state.Import{
		From: records, Current: s.store.Read(), Index: min(index, math.MaxInt64) + 1, Now: time.Now(), IDSeed: uuid.New(),
	}.Build()
	if err != nil {
		return 0, err
	}
	return imported.Index(), imported.Save(to)
}

// install has every server take the state that was written to spool, at an index above savedIndex, which it returns.
func (s *Server) install(ctx context.Context, log consensus.Exclusive, spool *os.File, savedIndex uint64) (uint64, error) {
	written, err := spool.Stat()
	if err != nil {
		return 0, err
	}
	index := max(s.consensus.LastIndex(), savedIndex, s.store.Read().AnnouncedRestore()) + restoreGap*s.consensus.CurrentTerm()
	if _, _, err := state.Commit(ctx, log, state.AnnounceRestore{Index: index}); err != nil {
		return 0, err
	}
	marked, size := state.MarkRestored(spool, written.Size(), index)
	if err := log.Install(marked, size, index); err != nil {
		return 0, fmt.Errorf("%w: %w", errUndecided, err)
	}
	return index, nil
}

// undoLostRestore is for a new leader that an announced restore has not reached. Another server
// may have taken it, and Raft cannot bring that one back. So all are given this server's state.
func (s *Server) undoLostRestore(ctx context.Context) error {
	if s.store.Read().AnnouncedRestore() == 0 {
		return nil
	}
	s.logger.Warn("a restore was broken off; every server goes on from the state before it")
	spool, err := s.newSpool()
	if err != nil {
		return err
	}
	defer spool.Close()
	return s.consensus.Exclusively(ctx, func(log consensus.Exclusive) error {
		if err := s.store.Read().Save(spool); err != nil {
			return err
		}
		_, err := s.install(ctx, log, spool, 0)
		return err
	})
}

var errUndecided = errors.New("failed to restore from snapshot, which may yet take effect")

func restoreRefused(cause error) error {
	return fmt.Errorf("failed to restore from snapshot, and nothing was changed: %w", cause)
}
