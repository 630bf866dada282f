package consensus

import (
	"bytes"
	"runtime"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
)

// storePause is the rest between attempts to store a term.
const storePause = 250 * time.Millisecond

// termKey is where Raft keeps its term.
var termKey = []byte("CurrentTerm")

// patientStore makes Raft wait for a full disk, where it would panic: it cannot
// go on without storing its term. Meanwhile the server serves stale reads.
type patientStore struct {
	raft.StableStore
	closing <-chan struct{}
	logger  hclog.Logger
}

func (s patientStore) SetUint64(key []byte, value uint64) error {
	if !bytes.Equal(key, termKey) {
		return s.StableStore.SetUint64(key, value)
	}
	// Raft stores the term that it has just read, and a full disk must not prevent a start.
	if stored, _ := s.GetUint64(key); stored == value {
		return nil
	}
	for attempt := 0; ; attempt++ {
		err := s.StableStore.SetUint64(key, value)
		if err == nil {
			return nil
		}
		if attempt == 0 {
			s.logger.Error("cannot store the term: this server takes no part in Raft until it can", "error", err)
		}
		select {
		case <-time.After(storePause):
		case <-s.closing:
			// An error would be a panic, and success a lie on which Raft might vote.
			runtime.Goexit()
		}
	}
}
