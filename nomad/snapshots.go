package nomad

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/internal/snapshot"
	"github.com/drover-sched/drover/nomad/state"
)

const (
	// restoreGap is how many indexes a restore skips, to stay above the writes that are under way as it starts.
	restoreGap = 4096
	// restoreTimeout bounds a restore's wait for its turn in Raft.
	restoreTimeout = time.Minute
)

func (s *Server) handleSnapshots() {
	op.HandleSave(&s.handlers, s.saveSnapshot)

	var oneAtATime sync.Mutex // since each holds a second copy of the state in memory
	op.HandleRestore(&s.handlers, func(ctx context.Context, archive io.Reader) (*op.SnapshotReply, error) {
		spool, err := s.newSpool()
		if err != nil {
			return nil, err
		}
		defer spool.Close()
		meta, err := snapshot.Read(archive, func(state io.Reader) error {
			_, err := io.Copy(spool, state)
			return err
		})
		if err != nil {
			return nil, restoreRefused(err)
		}
		oneAtATime.Lock()
		defer oneAtATime.Unlock()
		return s.restoreSnapshot(ctx, meta, spool)
	})
}

// newSpool returns a file with no name, which is gone once it is closed.
func (s *Server) newSpool() (*os.File, error) {
	file, err := os.CreateTemp(s.config.DataDir, "snapshot-*.tmp")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// saveSnapshot writes the whole archive before any is sent, since its checksum goes first.
func (s *Server) saveSnapshot(context.Context) (*op.SnapshotReply, io.ReadCloser, error) {
	now, created := s.store.Read(), time.Now()
	var size snapshot.Counter
	if err := now.Save(&size); err != nil {
		return nil, nil, err
	}
	members := s.consensus.GetConfiguration()
	meta := snapshot.Meta{
		Version: raft.SnapshotVersionMax, Index: now.Index(), Term: s.consensus.CurrentTerm(), Size: int64(size),
		Configuration: members.Configuration(), ConfigurationIndex: members.Index(),
	}
	meta.ID = fmt.Sprintf("%d-%d-%d", meta.Term, meta.Index, created.UnixMilli())

	spool, err := s.newSpool()
	if err != nil {
		return nil, nil, err
	}
	hash := sha256.New()
	if err = snapshot.Write(io.MultiWriter(spool, hash), meta, created, now.Save); err == nil {
		_, err = spool.Seek(0, io.SeekStart)
	}
	if err != nil {
		return nil, nil, errors.Join(fmt.Errorf("failed to save the snapshot: %w", err), spool.Close())
	}
	reply := &op.SnapshotReply{SnapshotChecksum: "sha-256=" + base64.StdEncoding.EncodeToString(hash.Sum(nil))}
	reply.Index = meta.Index
	s.describeFreshness(&reply.QueryMeta)
	return reply, spool, nil
}

// restoreSnapshot replaces the cluster's state. The leader's duties then start anew by themselves.
func (s *Server) restoreSnapshot(ctx context.Context, meta snapshot.Meta, saved io.ReaderAt) (*op.SnapshotReply, error) {
	// Raft takes a refusal by the store for a fatal error, so a scratch store has its say first.
	savedIndex, err := state.CheckSnapshot(io.NewSectionReader(saved, 0, meta.Size))
	if err != nil {
		return nil, restoreRefused(err)
	}
	savedIndex = max(savedIndex, meta.Index)
	if savedIndex > math.MaxInt64 {
		return nil, restoreRefused(fmt.Errorf("%w: its index is %d", snapshot.ErrDamaged, savedIndex))
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}

	index := max(s.consensus.LastIndex(), savedIndex) + restoreGap
	marked, size := state.MarkRestored(saved, meta.Size, index)
	err = s.consensus.Restore(&raft.SnapshotMeta{Version: raft.SnapshotVersionMax, Index: index, Size: size}, marked, restoreTimeout)
	if err != nil {
		return nil, fmt.Errorf("failed to restore from snapshot: %w", err)
	}
	s.logger.Info("restored a snapshot", "id", meta.ID, "saved_at_index", savedIndex, "index", index)
	return &op.SnapshotReply{QueryMeta: op.QueryMeta{Index: index, KnownLeader: true}}, nil
}

func restoreRefused(cause error) error {
	return fmt.Errorf("failed to restore from snapshot, and nothing was changed: %w", cause)
}
