package session

import (
	"cmp"
	"slices"
	"sync"

	"github.com/drover-sched/drover/internal/chance"
)

// Servers returns the addresses that the session tries, in order of name.
func (s *Session) Servers() []string {
	s.servers.mu.Lock()
	defer s.servers.mu.Unlock()
	return s.servers.all()
}

// SetServers replaces the addresses of an earlier call, and the advertised ones. Configured ones stay.
func (s *Session) SetServers(addrs []string) {
	s.servers.mu.Lock()
	defer s.servers.mu.Unlock()
	s.servers.given, s.servers.advertised = slices.Clone(addrs), nil
	s.retry.send()
}

// Discovered replaces the addresses of an earlier call, and no others.
func (s *Session) Discovered(addrs []string) {
	s.servers.mu.Lock()
	defer s.servers.mu.Unlock()
	if !slices.Equal(s.servers.discovered, addrs) {
		s.servers.discovered = slices.Clone(addrs)
		s.retry.send()
	}
}

// serverList knows where servers may be, and which to try first.
type serverList struct {
	configured []string
	preferred  string

	mu         sync.Mutex // guards the rest
	given      []string
	discovered []string
	advertised []string
	failures   []string // the latest is last
}

func (l *serverList) all() []string {
	all := slices.Concat(l.configured, l.given, l.discovered, l.advertised)
	slices.Sort(all)
	return slices.Compact(all)
}

func (l *serverList) advertise(addrs []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.advertised = addrs
}

// inTurn returns every address: those that have not failed in random order,
// which spreads clients over servers, then the rest by how long ago they did.
// The preferred one comes first, unless it was the last to fail.
func (l *serverList) inTurn() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	all := l.all()
	chance.New().Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	slices.SortStableFunc(all, func(a, b string) int {
		return cmp.Compare(slices.Index(l.failures, a), slices.Index(l.failures, b))
	})
	if i := slices.Index(all, l.preferred); i >= 0 && !l.failedLast(l.preferred) {
		all = slices.Insert(slices.Delete(all, i, i+1), 0, l.preferred)
	}
	return all
}

func (l *serverList) failedLast(addr string) bool {
	return len(l.failures) > 0 && l.failures[len(l.failures)-1] == addr
}

// worked forgets an address's failures.
func (l *serverList) worked(addr string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.failures = slices.DeleteFunc(l.failures, func(other string) bool { return other == addr })
}

func (l *serverList) failed(addr string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	all := l.all()
	l.failures = slices.DeleteFunc(l.failures, func(other string) bool { return other == addr || !slices.Contains(all, other) })
	l.failures = append(l.failures, addr)
}
