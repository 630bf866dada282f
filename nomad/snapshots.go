package nomad

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/hashicorp/raft"
	"golang.org/x/sync/errgroup"

	"github.com/drover-sched/drover/internal/nomadstate"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/internal/snapshot"
	"github.com/drover-sched/drover/nomad/state"
)

func (s *Server) handleSnapshots() {
	op.HandleSave(&s.handlers, s.saveSnapshot)

	var oneAtATime sync.Mutex
	op.HandleRestore(&s.handlers, func(ctx context.Context, archive io.Reader) (*op.SnapshotReply, error) {
		return s.restoreSnapshot(ctx, archive, &oneAtATime)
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
func (s *Server) saveSnapshot(ctx context.Context, req *op.SnapshotSaveRequest) (*op.SnapshotReply, io.ReadCloser, error) {
	now, created := s.store.Read(), time.Now()
	save, index := now.Save, now.Index()
	switch req.Format {
	case "", snapshot.Drovers:
	case snapshot.Nomads:
		records, recordsIndex, err := s.export(ctx, now)
		if err != nil {
			return nil, nil, fmt.Errorf("failed to save the snapshot: %w", err)
		}
		save, index = records.Write, recordsIndex
	default:
		return nil, nil, op.BadRequest("unknown snapshot format %q", req.Format)
	}
	var size snapshot.Counter
	if err := save(&size); err != nil {
		return nil, nil, err
	}
	members := s.consensus.GetConfiguration()
	meta := snapshot.Meta{
		Version: raft.SnapshotVersionMax, Index: index, Term: s.consensus.CurrentTerm(), Size: int64(size),
		Configuration: members.Configuration(), ConfigurationIndex: members.Index(),
	}
	meta.ID = fmt.Sprintf("%d-%d-%d", meta.Term, meta.Index, created.UnixMilli())

	spool, err := s.newSpool()
	if err != nil {
		return nil, nil, err
	}
	hash := sha256.New()
	if err = snapshot.Write(io.MultiWriter(spool, hash), meta, created, save); err == nil {
		_, err = spool.Seek(0, io.SeekStart)
	}
	if err != nil {
		return nil, nil, errors.Join(fmt.Errorf("failed to save the snapshot: %w", err), spool.Close())
	}
	reply := &op.SnapshotReply{SnapshotChecksum: "sha-256=" + base64.StdEncoding.EncodeToString(hash.Sum(nil))}
	reply.Index = now.Index()
	s.describeFreshness(&reply.QueryMeta)
	return reply, spool, nil
}

// export returns the state for Nomad's servers, and its index. Those sign a task's default identity only
// when they place it, so each allocation that may run gets them here, and is marked for its client to fetch again.
func (s *Server) export(ctx context.Context, now *state.Reader) (*nomadstate.State, uint64, error) {
	now, err := s.keys.Await(ctx, s.store, now)
	if err != nil {
		return nil, 0, err
	}
	now = now.Unwatched()
	records, index := now.Export(), now.Index()+1
	signers, ctx := errgroup.WithContext(ctx)
	signers.SetLimit(max(runtime.GOMAXPROCS(0)-1, 1)) // leaves a core for heartbeats
	for i, alloc := range records.Allocs {
		if alloc.ClientStatus.Terminal() {
			continue
		}
		alloc.AllocModifyIndex, alloc.ModifyIndex = index, index
		signers.Go(func() (err error) {
			if err = context.Cause(ctx); err == nil {
				records.Allocs[i], err = s.withTaskIdentities(ctx, now, alloc)
			}
			return err
		})
	}
	for _, table := range records.Indexes {
		if table.Key != nomadstate.BootstrapIndex {
			table.Value = index
		}
	}
	return records, index, signers.Wait()
}
