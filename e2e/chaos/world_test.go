package chaos

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/promise"
)

const storyFile = "story.log"

// world is one run: the machines, and what has happened to them.
type world struct {
	t     *testing.T
	seed  uint64
	dir   string
	began time.Time
	round int

	servers, clients []*machine
	// era is odd while the servers' history is being taken back. What was seen in one era says nothing of the next.
	era atomic.Int64

	mu     sync.Mutex // guards the rest
	log    *os.File
	story  []string                   // of this round
	broken map[promise.Promise]string // the first breach of each
}

func newWorld(t *testing.T, seed uint64, dir string) *world {
	log, err := os.Create(filepath.Join(dir, storyFile))
	must.NoError(t, err)
	t.Cleanup(func() { log.Close() })
	w := &world{t: t, seed: seed, dir: dir, began: time.Now(), log: log, broken: map[promise.Promise]string{}}
	w.layBridge()
	for i := range 3 {
		w.servers = append(w.servers, w.newMachine(fmt.Sprint("server", i+1), serverAddress(i), serverConfig))
		w.clients = append(w.clients, w.newMachine(fmt.Sprint("client", i+1), clientAddress(i), clientConfig(dir)))
	}
	return w
}

func (w *world) machines() []*machine { return slices.Concat(w.servers, w.clients) }

// dice returns the random choices of one actor in this round, which do not depend on the others' pace.
func (w *world) dice(actor string) *rand.Rand {
	return rand.New(rand.NewChaCha8(sha256.Sum256(fmt.Append(nil, w.seed, w.round, actor))))
}

func between(dice *rand.Rand, least, most time.Duration) time.Duration {
	return least + time.Duration(dice.Int64N(int64(most-least)))
}

func oneOf[T any](dice *rand.Rand, choices []T) T { return choices[dice.IntN(len(choices))] }

func shuffled[T any](dice *rand.Rand, deck []T) []T {
	deck = slices.Clone(deck)
	dice.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
	return deck
}

// rest reports whether the whole time passed before ctx ended.
func rest(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// background starts actors, and returns the way to stop them and wait for them. That may be called twice.
func background(actors ...func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	for _, actor := range actors {
		running.Go(func() { actor(ctx) })
	}
	return func() {
		cancel()
		running.Wait()
	}
}

// within waits until check returns nil. Past the bound the promise is broken. It reports whether the run can go on.
func (w *world) within(bound time.Duration, p promise.Promise, check func() error) bool {
	for deadline := time.Now().Add(bound); w.sound(); time.Sleep(200 * time.Millisecond) {
		late := time.Now().After(deadline) // so that a slow look at the cluster is not held against it
		err := check()
		if err == nil {
			return true
		}
		if late {
			w.breach(p, "after %v: %v", bound, err)
		}
	}
	return false
}

// insist repeats what must succeed once there are no faults.
func (w *world) insist(do func() error) bool { return w.within(restTime, promise.Converges, do) }

// rig reports a failure of the suite's own machinery. Any goroutine may call it.
func (w *world) rig(err error) {
	if err != nil {
		w.t.Helper()
		w.t.Errorf("the suite itself failed: %v", err)
	}
}

func (w *world) tell(format string, args ...any) {
	now := time.Now()
	line := fmt.Sprintf("%s %7.2fs %s", now.Format("15:04:05.000"), now.Sub(w.began).Seconds(), fmt.Sprintf(format, args...))
	w.mu.Lock()
	defer w.mu.Unlock()
	w.story = append(w.story, line)
	fmt.Fprintln(w.log, line)
}

func (w *world) breach(p promise.Promise, format string, args ...any) {
	how := fmt.Sprintf(format, args...)
	w.mu.Lock()
	_, known := w.broken[p]
	if !known {
		w.broken[p] = how
	}
	w.mu.Unlock()
	if !known {
		w.tell("BROKEN: %s: %.300s", p, how)
	}
}

func (w *world) sound() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.broken) == 0 && !w.t.Failed()
}

func (w *world) nextRound() {
	w.mu.Lock()
	w.story = nil
	w.mu.Unlock()
	w.round++
	w.tell("round %d of seed %d", w.round, w.seed)
}

func (w *world) report() {
	if w.sound() {
		w.t.Logf("seed %d: every promise was kept up to the end of round %d, after %v", w.seed, w.round, time.Since(w.began).Round(time.Second))
		return
	}
	for _, m := range w.machines() {
		m.keepEvidence()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.t.Logf("the story of round %d:\n%s", w.round, strings.Join(w.story, "\n"))
	for p, how := range w.broken {
		w.t.Errorf("broken: %s: %s", p, how)
	}
	w.t.Logf("the same faults again: make chaos SEED=%d DURATION=%s", w.seed, os.Getenv(durationVariable))
}
