package consensus

import (
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	"github.com/shoenig/test/must"
)

type fillableStore struct {
	raft.StableStore
	full atomic.Bool
}

func (s *fillableStore) SetUint64(key []byte, value uint64) error {
	if s.full.Load() {
		return syscall.ENOSPC
	}
	return s.StableStore.SetUint64(key, value)
}

func TestATermWaitsForSpace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk, closing := &fillableStore{StableStore: raft.NewInmemStore()}, make(chan struct{})
		store := patientStore{StableStore: disk, closing: closing, logger: hclog.NewNullLogger()}
		var stored atomic.Uint64
		var raftLoop sync.WaitGroup
		storeOnFullDisk := func(term uint64) {
			disk.full.Store(true)
			raftLoop.Go(func() {
				if store.SetUint64(termKey, term) == nil {
					stored.Store(term)
				}
			})
			synctest.Wait()
		}

		storeOnFullDisk(1)
		must.Zero(t, stored.Load())
		disk.full.Store(false)
		raftLoop.Wait()
		must.One(t, stored.Load())

		storeOnFullDisk(2)
		must.NoError(t, store.SetUint64(termKey, 1))
		must.ErrorIs(t, store.SetUint64([]byte("LastVoteTerm"), 2), syscall.ENOSPC)
		close(closing)
		raftLoop.Wait()
		must.One(t, stored.Load())
	})
}

func TestAFollowerIsToldOnlyOfCommitsThatItHolds(t *testing.T) {
	f := follower{next: raft.AppendEntriesRequest{Term: 2, PrevLogEntry: 10, LeaderCommitIndex: 8}}
	for committed, want := range map[position]uint64{{2, 8}: 0, {2, 9}: 9, {2, 12}: 10, {3, 10}: 0, {1, 9}: 0} {
		index, due := f.due(committed)
		must.Eq(t, want != 0, due, must.Sprint(committed))
		must.True(t, !due || index == want, must.Sprint(committed, index))
	}
}

func TestParsePeers(t *testing.T) {
	peers, err := parsePeers([]byte("\ufeff[\r\n"+`{"id": "a", "address": "h:1"}, {"ID": "b", "address": "h:2", "non_voter": true}]`), "a")
	must.NoError(t, err)
	must.Eq(t, []raft.Server{{ID: "a", Address: "h:1"}, {ID: "b", Address: "h:2", Suffrage: raft.Nonvoter}}, peers.Servers)
	for text, complaint := range map[string]string{
		`["h:1"]`:                         "list of objects",
		`[{"id": "a", "address": "h"}]`:   "missing port",
		`[{"id": "b", "address": "h:1"}]`: "whose ID is a",
	} {
		_, err := parsePeers([]byte(text), "a")
		must.ErrorContains(t, err, complaint)
	}
}
