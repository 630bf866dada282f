package sim

import (
	crypto "crypto/rand"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/promise"
)

const (
	machineCount = 3
	// stormTime is how long faults and users are at work.
	stormTime = 45 * time.Second
)

// world is one history. It lives in a synctest bubble.
type world struct {
	t     *testing.T
	seed  uint64
	dir   string
	began time.Time

	server   *server
	machines []*machine
	desk     *link // the users' way to the server
	auditor  *auditor
	ledger   *promise.Ledger
	inFlight sync.WaitGroup // messages

	mu      sync.Mutex // guards the rest
	story   []string
	broken  map[promise.Promise]string // the first breach of each
	instant time.Time                  // at which entropy was seeded
	entropy *rand.ChaCha8
}

func newWorld(t *testing.T, seed uint64, dir string) *world {
	w := &world{t: t, seed: seed, dir: dir, began: time.Now(), broken: map[promise.Promise]string{}}
	crypto.Reader = w
	w.server, w.desk = &server{w: w, dir: filepath.Join(dir, "server")}, &link{w: w, name: "users"}
	w.auditor, w.ledger = &auditor{w: w}, &promise.Ledger{}
	return w
}

func (w *world) run(blank string) {
	defer w.report()
	defer w.end()
	time.Sleep(time.Minute) // past all that the blank server did
	w.began = time.Now()
	w.server.blank = filepath.Join(blank, "server")
	replaceDir(w.t, w.server.dir, w.server.blank)
	w.server.start()
	for i := range machineCount {
		w.machines = append(w.machines, newMachine(w, fmt.Sprint("node", i)))
	}

	var users sync.WaitGroup
	users.Go(w.operate)
	for _, name := range []string{"ann", "bob", "cyd"} {
		users.Go(func() { w.contend(name) })
	}
	w.storm()
	w.heal()
	w.checkReconnection()
	users.Wait()
	w.checkRest()
	w.checkLedger()
}

func (w *world) storming() bool { return time.Since(w.began) < stormTime }

func (w *world) end() {
	for _, m := range w.machines {
		m.crash()
	}
	w.server.crash()
	w.inFlight.Wait()
	time.Sleep(time.Minute) // for the last timers of Raft and gossip
	must.NoError(w.t, os.RemoveAll(w.dir))
}

// dice returns choices that follow from the seed, the time and the purpose alone. One
// stream for all would let any change in the order of goroutines change all that follows.
func (w *world) dice(purpose ...string) *rand.Rand { return rand.New(w.source(purpose...)) }

func (w *world) source(purpose ...string) *rand.ChaCha8 {
	return rand.NewChaCha8(sha256.Sum256(fmt.Append(nil, w.seed, time.Now().UnixNano(), purpose)))
}

// Read is the agents' source of IDs and jitter.
func (w *world) Read(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if now := time.Now(); !now.Equal(w.instant) {
		w.instant, w.entropy = now, w.source("agents")
	}
	return w.entropy.Read(p)
}

func upTo(dice *rand.Rand, limit time.Duration) time.Duration {
	return 1 + time.Duration(dice.Int64N(int64(limit)))
}

func oneOf[T any](dice *rand.Rand, choices ...T) T { return choices[dice.IntN(len(choices))] }

// pass lets time go by, and returns when all goroutines are waiting. It is for the history's own goroutine.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (w *world) tell(format string, args ...any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.story = append(w.story, fmt.Sprintf("%8.3f ", time.Since(w.began).Seconds())+fmt.Sprintf(format, args...))
}

// Write takes a line of an agent's log.
func (w *world) Write(line []byte) (int, error) {
	w.tell("%s", strings.TrimSpace(string(line)))
	return len(line), nil
}

func (w *world) logger(name string) hclog.Logger {
	if !*verbose {
		return hclog.NewNullLogger()
	}
	return hclog.New(&hclog.LoggerOptions{Name: name, Output: w, DisableTime: true})
}

func (w *world) breach(p promise.Promise, format string, args ...any) {
	w.mu.Lock()
	_, known := w.broken[p]
	if !known {
		w.broken[p] = fmt.Sprintf(format, args...)
	}
	w.mu.Unlock()
	if !known {
		w.tell("BROKEN: %s", p)
	}
}

func (w *world) report() {
	for p, how := range w.broken {
		w.t.Errorf("broken: %s: %s", p, how)
	}
	if w.t.Failed() {
		w.t.Logf("replay with: make replay SEED=%d\n%s", w.seed, strings.Join(w.story, "\n"))
	}
}

func replaceDir(t *testing.T, dir, with string) {
	must.NoError(t, os.RemoveAll(dir))
	must.NoError(t, os.CopyFS(dir, os.DirFS(with)))
}
