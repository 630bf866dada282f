package handover

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"time"

	"go.etcd.io/bbolt"
	berrors "go.etcd.io/bbolt/errors"

	"github.com/drover-sched/drover/client/state"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/msgpack"
)

const (
	// DatabaseFile is the bbolt database of Nomad's client, which holds a lock on it while it runs.
	DatabaseFile = "state.db"
	// nomadFormat is the database's format under Nomad 1.11.
	nomadFormat = "3"
)

// Read returns the node of a Nomad client that has stopped. It writes nothing.
func Read(dir string) (*Node, error) {
	path := filepath.Join(dir, DatabaseFile)
	if info, err := os.Stat(path); err != nil {
		return nil, fmt.Errorf("%s is not the state directory of a Nomad client: %w", dir, err)
	} else if info.Size() == 0 {
		return nil, fmt.Errorf("%s is empty", path)
	}
	node := &Node{}
	if err := view(path, node.readDatabase); errors.Is(err, berrors.ErrTimeout) {
		return nil, fmt.Errorf("Nomad's agent is still running on %s: drain the node, and stop the agent", dir)
	} else if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", path, err)
	}
	id, idErr := requireID(filepath.Join(dir, state.NodeIDFile))
	secret, secretErr := requireID(filepath.Join(dir, state.SecretFile))
	node.ID, node.Secret = id, model.Credential(secret)
	return node, cmp.Or(idErr, secretErr)
}

func requireID(path string) (string, error) {
	id, err := state.ReadID(path)
	if err == nil && id == "" {
		return "", fmt.Errorf("%s is missing or empty", path)
	}
	return id, err
}

// view survives a damaged file, on which bbolt panics or reads beyond its mapping.
func view(path string, read func(*bbolt.Tx) error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("it is damaged: %v", cause)
		}
	}()
	db, err := bbolt.Open(path, 0, &bbolt.Options{ReadOnly: true, Timeout: time.Millisecond})
	if err != nil {
		return err
	}
	defer db.Close()
	return db.View(read)
}

func (n *Node) readDatabase(tx *bbolt.Tx) error {
	if format := get(tx.Bucket([]byte("meta")), "version"); string(format) != nomadFormat {
		return fmt.Errorf("it has format %q, and Nomad 1.11 writes %q: run that release on it first", format, nomadFormat)
	}
	if err := decode(get(tx.Bucket([]byte("nodemeta")), "meta"), &n.Meta); err != nil {
		return fmt.Errorf("the node's metadata: %w", err)
	}
	if volumes := tx.Bucket([]byte("host_volumes_to_create")); volumes != nil {
		if err := volumes.ForEach(n.readVolume); err != nil {
			return err
		}
	}
	allocs := tx.Bucket([]byte("allocations"))
	if allocs == nil {
		return nil
	}
	return allocs.ForEachBucket(func(id []byte) error {
		if err := n.readAlloc(string(id), allocs.Bucket(id)); err != nil {
			return fmt.Errorf("allocation %s: %w", id, err)
		}
		return nil
	})
}

func (n *Node) readVolume(id, data []byte) error {
	var record struct {
		HostPath  string
		CreateReq struct {
			Name, PluginID string
			Parameters     map[string]string
		}
	}
	if err := decode(data, &record); err != nil {
		return fmt.Errorf("volume %s: %w", id, err)
	}
	req := record.CreateReq
	if req.Name == "" || record.HostPath == "" {
		return fmt.Errorf("volume %s has no name or no path", id)
	}
	n.Volumes = append(n.Volumes, Volume{ID: string(id), Name: req.Name, Path: record.HostPath, Plugin: req.PluginID, Parameters: req.Parameters})
	return nil
}

// readAlloc goes by the records and not by processes, since only they cover every driver.
func (n *Node) readAlloc(id string, bucket *bbolt.Bucket) error {
	var record struct {
		Alloc struct {
			JobID         string
			DesiredStatus model.DesiredStatus
		}
	}
	if err := decode(get(bucket, "alloc"), &record); err != nil {
		return err
	}
	return bucket.ForEachBucket(func(key []byte) error {
		name, isTask := bytes.CutPrefix(key, []byte("task-"))
		if !isTask {
			return nil
		}
		var task struct{ State model.TaskStatus }
		if err := decode(get(bucket.Bucket(key), "task_state"), &task); err != nil {
			return err
		}
		// A pending task that is still wanted may have started just before the agent stopped.
		if task.State == model.TaskRunning || task.State == model.TaskPending && record.Alloc.DesiredStatus == model.DesiredRun {
			n.Unfinished = append(n.Unfinished, Task{AllocID: id, JobID: record.Alloc.JobID, Name: string(name)})
		}
		return nil
	})
}

// get returns nil for what Nomad has had no cause to write.
func get(bucket *bbolt.Bucket, key string) []byte {
	if bucket == nil {
		return nil
	}
	return bucket.Get([]byte(key))
}

func decode[T any](data []byte, into *T) error {
	if data == nil {
		return nil
	}
	return msgpack.Unmarshal(bytes.Clone(data), into)
}
