package consensus

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"

	"github.com/drover-sched/drover/internal/uuid"
)

const (
	keptSnapshots = 2
	cachedEntries = 512
)

// idKey holds the server's ID beside Raft's votes, so that the two are kept or lost together.
var idKey = []byte("ServerID")

// storage is all that Raft keeps.
type storage struct {
	id        raft.ServerID
	logs      raft.LogStore
	stable    raft.StableStore
	snapshots raft.SnapshotStore
	close     func() error
}

func openStorage(dir string, logger hclog.Logger) (*storage, error) {
	if dir == "" {
		memory := raft.NewInmemStore()
		return &storage{
			id: raft.ServerID(uuid.New()), logs: memory, stable: memory,
			snapshots: raft.NewInmemSnapshotStore(), close: func() error { return nil },
		}, nil
	}

	idFile, dir := filepath.Join(dir, "node-id"), filepath.Join(dir, "raft")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	snapshots, err := raft.NewFileSnapshotStoreWithLogger(dir, keptSnapshots, logger)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(dir, "raft.db")
	db, err := raftboltdb.New(raftboltdb.Options{
		Path: path, MsgpackUseNewTimeFormat: true,
		BoltOptions: &bbolt.Options{Timeout: time.Second, NoFreelistSync: true, FreelistType: bbolt.FreelistMapType},
	})
	if err != nil {
		return nil, fmt.Errorf("cannot open %s: %w", path, err)
	}
	s := &storage{stable: db, snapshots: snapshots, close: db.Close}
	if s.logs, err = raft.NewLogCache(cachedEntries, steppedLog{db}); err == nil {
		s.id, err = serverID(db)
	}
	if err == nil {
		err = publishID(idFile, s.id)
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return s, nil
}

// publishID keeps a copy of the ID where an operator who writes peers.json looks for it.
func publishID(path string, id raft.ServerID) error {
	if text, err := os.ReadFile(path); err == nil && string(text) == string(id) {
		return nil
	}
	return os.WriteFile(path, []byte(id), 0o600)
}

func serverID(db *raftboltdb.BoltStore) (raft.ServerID, error) {
	id, err := db.Get(idKey)
	if errors.Is(err, raftboltdb.ErrKeyNotFound) {
		id = []byte(uuid.New())
		err = db.Set(idKey, id)
	}
	return raft.ServerID(id), err
}
