package supervisor

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"time"

	"github.com/drover-sched/drover/client/allocdir"
	"github.com/drover-sched/drover/client/driver"
)

// record is what a successor needs to know of a run. Its file gains a line of
// JSON at each step: before anything is created, after the fork, and after the
// exit. The lines share a block, so a full disk does not cost the exit status.
//
// Nothing is synced: the page cache outlives every failure but the host's, and
// that takes the task with it.
type record struct {
	Version   int              `json:",omitzero"`
	Boot      string           `json:",omitzero"`
	StartedAt time.Time        `json:",omitzero"`
	Task      allocdir.TaskDir `json:",omitzero"`
	Logs      driver.Logs      `json:",omitzero"`
	Cgroup    cgroup           `json:",omitzero"`
	Limiters  limiters         `json:",omitzero"`
	// Cores are the run's alone. Without any, it shares what no other has of Pool.
	Cores, Pool []uint16 `json:",omitzero"`

	Main processID `json:",omitzero"`

	Exit *driver.Exit `json:",omitzero"`
}

// processID tells a process from every other of the same boot, as a pid alone does not.
type processID struct {
	PID   int
	Birth uint64
}

func (p processID) alive() bool {
	birth, zombie, err := inspect(p.PID)
	return err == nil && !zombie && birth == p.Birth
}

// runFiles is the path that a run's files have in common.
type runFiles string

const recordSuffix = ".json"

func (f runFiles) record() string                     { return string(f) + recordSuffix }
func (f runFiles) fifo(stream allocdir.Stream) string { return string(f) + "." + string(stream) }

// note adds the fields that are set in step to the record.
func (f runFiles) note(step record) error {
	line, err := json.Marshal(step)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(f.record(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	// The break comes first, to part this line from one that was cut short.
	_, err = file.Write(append([]byte{'\n'}, line...))
	return errors.Join(err, file.Close())
}

// read merges the record's lines. One that was cut short never happened.
func (f runFiles) read() (record, error) {
	var rec record
	data, err := os.ReadFile(f.record())
	for line := range bytes.Lines(data) {
		_ = json.Unmarshal(line, &rec)
	}
	return rec, err
}

func (f runFiles) removeFIFOs() {
	for _, stream := range streams {
		os.Remove(f.fifo(stream))
	}
}

func (f runFiles) remove() error {
	f.removeFIFOs()
	if err := os.Remove(f.record()); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return nil
}
