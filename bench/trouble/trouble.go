// Package trouble counts what does not go smoothly for the users and nodes of a benchmark.
package trouble

import (
	"cmp"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"sync"
)

// Counts is the trouble of one stretch of time.
type Counts struct {
	Busy   int // answers with status 429
	Errors int // other requests that failed
	Dials  int // connections that nodes made
	// Causes counts the errors by their text, less its IDs and ports.
	Causes map[string]int
}

// Commonest returns at most n of the causes, the most frequent first.
func (c Counts) Commonest(n int) []string {
	causes := slices.SortedFunc(maps.Keys(c.Causes), func(a, b string) int {
		return cmp.Or(c.Causes[b]-c.Causes[a], cmp.Compare(a, b))
	})
	return causes[:min(n, len(causes))]
}

// Log gathers Counts. It is safe for concurrent use.
type Log struct {
	mu     sync.Mutex // guards counts
	counts Counts
}

var particulars = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|127\.0\.0\.1:\d+`)

// Failed notes a request that did not succeed. Its HTTP status is 0 if it has none.
func (l *Log) Failed(status int, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if status == http.StatusTooManyRequests {
		l.counts.Busy++
		return
	}
	if l.counts.Errors++; l.counts.Causes == nil {
		l.counts.Causes = map[string]int{}
	}
	l.counts.Causes[particulars.ReplaceAllString(err.Error(), "…")]++
}

// Dialled notes a node's new connection.
func (l *Log) Dialled() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.counts.Dials++
}

// Take returns what has gathered, and starts afresh.
func (l *Log) Take() (taken Counts) {
	l.mu.Lock()
	defer l.mu.Unlock()
	taken, l.counts = l.counts, Counts{}
	return taken
}
