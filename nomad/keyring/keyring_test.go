package keyring

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/x509"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/model/modeltest"
	"github.com/drover-sched/drover/nomad/state"
	"github.com/drover-sched/drover/nomad/state/statetest"
)

var generated = sync.OnceValues(Generate)

// addKey makes a new active key. All share their material, which is slow to make.
func addKey(t must.T, w *statetest.World, ring *Ring, rekey bool) *Key {
	stored, err := generated()
	must.NoError(t, err)
	stored = new(*stored)
	stored.KeyID = w.NewID()
	statetest.Do(w, state.AddRootKey{Key: stored, Rekey: rekey})
	key, err := ring.Active(w.Read())
	must.NoError(t, err)
	return key
}

func put(t *testing.T, w *statetest.World, key *Key, path string) *model.SealedVariable {
	sealed, err := key.Seal(&model.Variable{
		VariableMetadata: model.VariableMetadata{Namespace: model.DefaultNamespace, Path: path},
		Items:            model.VariableItems{"k": "canary"},
	})
	must.NoError(t, err)
	return statetest.Do(w, state.PutVariable{Variable: sealed}).Stored
}

// Nomad's snapshots have this layout, so it is read here with none of the package's code.
func TestStoredLayout(t *testing.T) {
	w, ring := statetest.New(t), &Ring{}
	key := addKey(t, w, ring, false)
	sealed := put(t, w, key, "a")
	decrypt := func(key, data, additional []byte) []byte {
		block, err := aes.NewCipher(key)
		must.NoError(t, err)
		gcm, err := cipher.NewGCM(block)
		must.NoError(t, err)
		plain, err := gcm.Open(nil, data[:12], data[12:], additional)
		must.NoError(t, err)
		return plain
	}

	stored, _ := w.Read().RootKey(key.ID)
	wrapped := stored.WrappedKeys[0]
	root := decrypt([]byte(wrapped.KeyEncryptionKey), wrapped.WrappedDataEncryptionKey.Ciphertext, nil)
	must.Len(t, 32, root)
	must.Eq(t, `{"k":"canary"}`, string(decrypt(root, sealed.Data, []byte(key.ID))))
	private, err := x509.ParsePKCS1PrivateKey(decrypt([]byte(wrapped.KeyEncryptionKey), wrapped.WrappedRSAKey.Ciphertext, nil))
	must.NoError(t, err)
	must.Eq(t, 2048, private.N.BitLen())
	must.False(t, bytes.Contains(statetest.Snapshot(t, w.Read()), []byte("canary")))
}

func TestVerify(t *testing.T) {
	w, ring, now := statetest.New(t), &Ring{}, modeltest.Epoch
	key, node := addKey(t, w, ring, false), w.AddNode()
	token, err := key.Sign(NodeClaims("global", node, now, time.Hour))
	must.NoError(t, err)

	identity, ok := ring.Verify(w.Read(), token)
	must.True(t, ok)
	must.Eq(t, "node:global:default:"+node.ID+":default", identity.Subject)
	for after, current := range map[time.Duration]bool{
		-61 * time.Second: false, -59 * time.Second: true, time.Hour + 59*time.Second: true, time.Hour + 61*time.Second: false,
	} {
		must.Eq(t, current, identity.Current(now.Add(after)), must.Sprint(after))
	}

	other, err := key.Sign(NodeClaims("global", w.AddNode(), now, time.Hour))
	must.NoError(t, err)
	parts, otherParts := strings.Split(string(token), "."), strings.Split(string(other), ".")
	for _, bad := range []string{"junk", parts[0] + "." + otherParts[1] + "." + parts[2], parts[0] + "." + parts[1] + "."} {
		_, ok = ring.Verify(w.Read(), model.Credential(bad))
		must.False(t, ok, must.Sprint(bad))
	}

	addKey(t, w, ring, false)
	_, ok = ring.Verify(w.Read(), token)
	must.True(t, ok, must.Sprint("an inactive key verifies"))
	statetest.Do(w, state.RemoveRootKey{KeyID: key.ID})
	_, ok = ring.Verify(w.Read(), token)
	must.False(t, ok, must.Sprint("a removed key does not, although its token was seen before"))
}

func TestDueForNode(t *testing.T) {
	const ttl = 3 * time.Hour
	for name, c := range map[string]struct {
		age    time.Duration
		change func(*model.Node)
		due    bool
	}{
		"fresh":            {age: 119 * time.Minute},
		"a third left":     {age: 121 * time.Minute, due: true},
		"new pool":         {change: func(n *model.Node) { n.NodePool = "other" }, due: true},
		"new class":        {change: func(n *model.Node) { n.NodeClass = "other" }, due: true},
		"new datacenter":   {change: func(n *model.Node) { n.Datacenter = "other" }, due: true},
		"a newer was lost": {change: func(n *model.Node) { n.IdentitySigningKeyID = "other" }, due: true},
	} {
		node := modeltest.Node()
		held := &Identity{Claims: NodeClaims("global", node, modeltest.Epoch, ttl)}
		if c.change != nil {
			c.change(node)
		}
		must.Eq(t, c.due, DueForNode(node, held, ttl, modeltest.Epoch.Add(c.age)), must.Sprint(name))
	}
	must.True(t, DueForNode(modeltest.Node(), nil, ttl, modeltest.Epoch))

	for version, takes := range map[string]bool{"1.11.0": true, "1.11.3+ent": true, "2.0.0-dev": true, "1.10.9": false, "": false} {
		must.Eq(t, takes, TakesIdentities(&model.Node{Attributes: map[string]string{"nomad.version": version}}), must.Sprint(version))
	}
}

func states(now *state.Reader) (all []string) {
	for key := range now.RootKeys() {
		all = append(all, string(key.State))
	}
	slices.Sort(all)
	return all
}

func runUpkeep(t *testing.T, w *statetest.World, ring *Ring) {
	config := Config{RotationThreshold: 100 * time.Hour, GCThreshold: time.Hour, GCInterval: time.Hour}
	go Upkeep{Config: config, Ring: ring, Store: w.Store, Log: w.Log, Logger: hclog.NewNullLogger()}.Run(t.Context())
	synctest.Wait()
}

func TestUpkeepRotatesAndCollects(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, ring := statetest.New(t), &Ring{}
		runUpkeep(t, w, ring)
		after := func(hours time.Duration, want ...string) {
			t.Helper()
			time.Sleep(hours * time.Hour)
			synctest.Wait()
			must.Eq(t, want, states(w.Read()))
		}
		must.SliceEmpty(t, states(w.Read()))
		began := time.Now()
		now, err := ring.Await(t.Context(), w.Store, w.Read())
		must.NoError(t, err)
		must.Eq(t, 0, time.Since(began), must.Sprint("a caller cuts the head start short"))
		first, err := ring.Active(now)
		must.NoError(t, err)
		variable := put(t, w, first, "a")

		after(49, "active")
		after(1, "active", "prepublished")
		after(49, "active", "prepublished")
		after(1, "active", "inactive")
		after(10, "active", "inactive")
		statetest.Do(w, state.DeleteVariable{Name: variable.Key()})
		after(1, "active")
		must.NotEq(t, first.ID, w.Read().ActiveKeyID())
	})
}

func TestUpkeepRekeys(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, ring := statetest.New(t), &Ring{}
		w.Now = time.Now()
		var before []*model.SealedVariable
		for i := range 2*rekeyBatch + 1 {
			if i%40 == 0 {
				addKey(t, w, ring, false)
			}
			key, _ := ring.Active(w.Read())
			before = append(before, put(t, w, key, fmt.Sprint(i)))
		}
		active := addKey(t, w, ring, true)
		must.Eq(t, []string{"active", "rekeying", "rekeying"}, states(w.Read()))

		runUpkeep(t, w, ring)
		must.Eq(t, []string{"active", "inactive", "inactive"}, states(w.Read()))
		for _, old := range before {
			sealed, _ := w.Read().Variable(old.Key())
			must.Eq(t, active.ID, sealed.KeyID)
			variable, err := ring.Open(w.Read(), sealed)
			must.NoError(t, err)
			must.Eq(t, &model.Variable{VariableMetadata: old.VariableMetadata, Items: model.VariableItems{"k": "canary"}}, variable)
		}
	})
}

func BenchmarkVerifyAgain(b *testing.B) {
	w, ring := statetest.New(b), &Ring{}
	token, err := addKey(b, w, ring, false).Sign(NodeClaims("global", w.AddNode(), time.Now(), time.Hour))
	must.NoError(b, err)
	for b.Loop() {
		ring.Verify(w.Read(), token)
	}
}
