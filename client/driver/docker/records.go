package docker

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/drover-sched/drover/client/allocdir"
	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/internal/uuid"
)

const recordVersion = 1

// record is what the engine cannot tell of a run, or of a pause container.
type record struct {
	Version int
	// Boot differs after each start of the host.
	Boot      string
	Container string
	Image     image

	Task allocdir.TaskDir
	Logs driver.Logs

	Ports         map[string]int
	AdvertiseIPv6 bool
	// SharesCores is for a task that has none of its own.
	SharesCores bool
}

// records is a directory with one for each run. Nothing waits for the disk: the containers would not survive a crash either.
type records struct {
	dir string
	// client tells this driver's containers from those of others on the same engine.
	client string
	boot   string
}

func openRecords(dir string) (records, error) {
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // elsewhere the engine runs on another kernel
	r := records{dir: filepath.Join(dir, "runs"), boot: strings.TrimSpace(string(boot))}
	if err := os.MkdirAll(r.dir, 0o700); err != nil {
		return r, err
	}
	path := filepath.Join(dir, "client.json")
	if readJSON(path, &r.client) == nil && r.client != "" {
		return r, nil
	}
	r.client = uuid.New()
	return r, writeJSON(path, r.client)
}

// file is the path of one of a run's files.
func (r records) file(id driver.RunID, name string) string {
	return filepath.Join(r.dir, string(id), name)
}

const recordName = "record.json"

func (r records) write(id driver.RunID, rec record) error {
	rec.Version, rec.Boot = recordVersion, r.boot
	if err := os.MkdirAll(r.file(id, ""), 0o700); err != nil {
		return err
	}
	return writeJSON(r.file(id, recordName), rec)
}

// read gives driver.ErrNoRun for a record that is missing, or that a crash of the host has torn.
func (r records) read(id driver.RunID) (rec record, err error) {
	err = readJSON(r.file(id, recordName), &rec)
	if _, torn := errors.AsType[*json.SyntaxError](err); torn || errors.Is(err, fs.ErrNotExist) {
		return rec, driver.ErrNoRun
	}
	if rec.Version > recordVersion {
		return rec, fmt.Errorf("the record of run %s is from a newer version of Drover", id)
	}
	return rec, err
}

func (r records) all() map[driver.RunID]record {
	found := map[driver.RunID]record{}
	entries, _ := os.ReadDir(r.dir)
	for _, entry := range entries {
		if rec, err := r.read(driver.RunID(entry.Name())); err == nil {
			found[driver.RunID(entry.Name())] = rec
		}
	}
	return found
}

func (r records) remove(id driver.RunID) error { return os.RemoveAll(r.file(id, "")) }

func readJSON[T any](path string, value *T) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, value)
}

func writeJSON[T any](path string, value T) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if err := os.WriteFile(path+".new", text, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}
