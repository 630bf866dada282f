package handover

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/shoenig/test/must"
	"go.etcd.io/bbolt"

	"github.com/drover-sched/drover/client/state"
	"github.com/drover-sched/drover/internal/msgpack"
)

const (
	nodeID = "11111111-aaaa-1111-1111-111111111111"
	secret = "22222222-2222-2222-2222-222222222222"
)

type fields = map[string]any

// nomadDir lays records out as Nomad does, by their paths. The e2e tests read what Nomad itself wrote.
func nomadDir(t *testing.T, records fields) string {
	dir := t.TempDir()
	db, err := bbolt.Open(filepath.Join(dir, DatabaseFile), 0o600, &bbolt.Options{NoSync: true})
	must.NoError(t, err)
	defer db.Close()
	must.NoError(t, db.Update(func(tx *bbolt.Tx) error {
		put := func(path string, data []byte) {
			names := strings.Split(path, "/")
			bucket, err := tx.CreateBucketIfNotExists([]byte(names[0]))
			for _, name := range names[1 : len(names)-1] {
				must.NoError(t, err)
				bucket, err = bucket.CreateBucketIfNotExists([]byte(name))
			}
			must.NoError(t, err)
			must.NoError(t, bucket.Put([]byte(names[len(names)-1]), data))
		}
		put("meta/version", []byte(nomadFormat))
		for path, value := range records {
			data, raw := value.([]byte)
			if !raw {
				data, err = msgpack.Marshal(value)
				must.NoError(t, err)
			}
			put(path, data)
		}
		return nil
	}))
	must.NoError(t, os.WriteFile(filepath.Join(dir, state.NodeIDFile), []byte("\ufeff"+strings.ToUpper(nodeID)+"\r\n"), 0o600))
	must.NoError(t, os.WriteFile(filepath.Join(dir, state.SecretFile), []byte(secret), 0o600))
	return dir
}

func volume(name, plugin string) fields {
	return fields{"HostPath": "/srv/" + name, "CreateReq": fields{"Name": name, "PluginID": plugin, "Parameters": fields{"mode": "0750"}}}
}

func TestANodeIsCarriedOver(t *testing.T) {
	node, err := Read(nomadDir(t, fields{
		"nodemeta/meta":            fields{"rack": "r1", "hidden": nil},
		"host_volumes_to_create/1": volume("made", "mkdir"),
		"host_volumes_to_create/2": volume("registered", ""),
		"host_volumes_to_create/3": volume("external", "lvm"),
	}))
	must.NoError(t, err)
	must.ErrorContains(t, node.Check(false), `volume "external", of the plugin "lvm"`)
	must.NoError(t, node.Check(true))

	dir := t.TempDir()
	must.NoError(t, node.Write(dir))
	must.FileContains(t, filepath.Join(dir, state.NodeIDFile), nodeID)
	must.FileContains(t, filepath.Join(dir, state.SecretFile), secret)
	must.FileMode(t, filepath.Join(dir, state.SecretFile), 0o600)
	store, err := state.Open(dir, false)
	must.NoError(t, err)
	defer store.Close()
	meta, err := store.NodeMeta()
	must.NoError(t, err)
	must.Eq(t, map[string]*string{"rack": new("r1"), "hidden": nil}, meta)
	volumes, err := store.HostVolumes()
	must.NoError(t, err)
	must.Eq(t, map[string]state.HostVolume{
		"1": {ID: "1", Name: "made", Path: "/srv/made", Made: true, Parameters: map[string]string{"mode": "0750"}},
		"2": {ID: "2", Name: "registered", Path: "/srv/registered"},
		"3": {ID: "3", Name: "external", Path: "/srv/external"},
	}, volumes)
}

func TestOnlyTasksThatMayRunAreInTheWay(t *testing.T) {
	for situation, inTheWay := range map[[2]string]bool{
		{"run", "running"}: true, {"stop", "running"}: true, {"run", "pending"}: true,
		{"stop", "pending"}: false, {"run", "dead"}: false, {"evict", "dead"}: false,
	} {
		node, err := Read(nomadDir(t, fields{
			"allocations/a/alloc":               fields{"Alloc": fields{"JobID": "web", "DesiredStatus": situation[0]}},
			"allocations/a/task-app/task_state": fields{"State": situation[1]},
		}))
		must.NoError(t, err)
		if err := node.Check(true); inTheWay {
			must.ErrorContains(t, err, `task "app" of job "web"`, must.Sprint(situation))
		} else {
			must.NoError(t, err, must.Sprint(situation))
		}
	}
}

func TestBadDirectoriesAreRefusedWithTheCause(t *testing.T) {
	edited := func(name string, edit func([]byte) []byte) string {
		dir := nomadDir(t, fields{"nodemeta/meta": fields{"long": strings.Repeat("x", 100_000)}})
		data, err := os.ReadFile(filepath.Join(dir, name))
		must.NoError(t, err)
		must.NoError(t, os.WriteFile(filepath.Join(dir, name), edit(data), 0o600))
		return dir
	}
	with := func(text string) func([]byte) []byte { return func([]byte) []byte { return []byte(text) } }
	for cause, dir := range map[string]string{
		"not the state directory":   t.TempDir(),
		"state.db is empty":         edited(DatabaseFile, with("")),
		"invalid database":          edited(DatabaseFile, with(strings.Repeat("text", 10_000))),
		"it is damaged":             edited(DatabaseFile, func(data []byte) []byte { return data[:4*os.Getpagesize()] }),
		"secret-id is missing":      edited(state.SecretFile, with("\n")),
		"client-id does not hold":   edited(state.NodeIDFile, with("node-1")),
		`format "2"`:                nomadDir(t, fields{"meta/version": []byte("2")}),
		"the node's metadata":       nomadDir(t, fields{"nodemeta/meta": 7}),
		"volume 1 has no name":      nomadDir(t, fields{"host_volumes_to_create/1": fields{}}),
		"state.db: allocation a1: ": nomadDir(t, fields{"allocations/a1/task-app/task_state": 7}),
	} {
		_, err := Read(dir)
		must.ErrorContains(t, err, cause)
	}
}
