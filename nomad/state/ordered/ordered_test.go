package ordered

import (
	"context"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/shoenig/test/must"
	"pgregory.net/rapid"
)

var keys = rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]byte{0, 1, 'a', 0xff}), 0, 4), func(b []byte) string { return string(b) })

// A row is its own key, so a set of keys is the model of an index.
func mustHold(t *rapid.T, v *View, model map[string]bool) {
	prefix, from := keys.Draw(t, "prefix"), keys.Draw(t, "from")
	var all, up, down []any
	for _, key := range slices.Sorted(maps.Keys(model)) {
		if !strings.HasPrefix(key, prefix) {
			continue
		}
		if all = append(all, key); key >= from {
			up = append(up, key)
		}
		if key < from || strings.HasPrefix(key, from) {
			down = slices.Insert(down, 0, any(key))
		}
	}
	must.Eq(t, up, slices.Collect(v.Ascend(0, prefix, from)))
	must.Eq(t, down, slices.Collect(v.Descend(0, prefix, from)))
	must.Eq(t, append(all, nil)[0], v.First(0, prefix))
	must.Eq(t, model[from], v.Get(0, from) != nil)
}

func TestViewsKeepWhatTheySaw(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		db, model := New(1), map[string]bool{}
		for range 5 {
			before, was := db.Read(), maps.Clone(model)
			tx := db.Begin()
			for _, key := range rapid.SliceOfN(keys, 0, 80).Draw(t, "put") {
				tx.Put(0, key, key)
				model[key] = true
			}
			prefix := keys.Draw(t, "delete")
			for row := range tx.Ascend(0, prefix, "") {
				key := row.(string)
				must.Eq(t, row, tx.Delete(0, key))
				tx.Put(0, key+"z", key+"z") // ahead of the scan, which must not meet it
				delete(model, key)
				model[key+"z"] = true
			}
			mustHold(t, tx, model)
			mustHold(t, db.Read(), was)
			if rapid.Bool().Draw(t, "commit") {
				tx.Commit()
			} else {
				model = maps.Clone(was)
			}
			mustHold(t, before, was)
			mustHold(t, db.Fork().Read(), model)
		}
	})
}

func TestAWatchWakesForItsRangesAlone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		read := rapid.SliceOfN(rapid.SliceOfN(keys, 0, 3), 1, 4).Draw(t, "read")
		early, late := rapid.SliceOfN(keys, 0, 2).Draw(t, "early"), rapid.SliceOfN(keys, 0, 2).Draw(t, "late")
		rapid.SyncTest(t, func(t *rapid.T) {
			db := New(2)
			write := func(index Index, keys []string) {
				for _, key := range keys {
					tx := db.Begin()
					tx.Put(index, key, key)
					tx.Commit()
				}
			}
			ctx, cancel := context.WithCancel(context.Background())
			defer cancel()
			start, errs := make(chan struct{}), make([]error, len(read))
			for i, prefixes := range read {
				_, w := db.Watch()
				for _, prefix := range prefixes {
					w.Add(0, prefix)
				}
				go func() { <-start; errs[i] = w.Wait(ctx, nil) }()
			}
			write(0, early)
			close(start)
			synctest.Wait()
			write(0, late)
			write(1, slices.Concat(read...))
			synctest.Wait()
			cancel()
			synctest.Wait()
			for i, prefixes := range read {
				touched := slices.ContainsFunc(slices.Concat(early, late), func(key string) bool {
					return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
				})
				must.Eq(t, touched, errs[i] == nil)
			}
			must.MapEmpty(t, db.waiting.watches)
			must.MapEmpty(t, db.waiting.lengths[0])
		})
	})
}
