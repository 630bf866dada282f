package chaos

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// holdings counts goroutines by where they wait, and descriptors by what they are open on.
// Each kind begins with the role of its process.
type holdings map[string]int

const (
	// spare allows for the goroutines that serve connections, which gather on whichever server the others have chosen.
	spare = 8
	// spareStreams is for a server's five peers, each of which keeps up to eight streams open for later calls.
	spareStreams = 5 * 8
)

// excess lists the kinds that an idle process has far fewer of. Of one that it lacks there may be one, made on first use and kept.
func (h holdings) excess(idle holdings) (err error) {
	for _, kind := range slices.Sorted(maps.Keys(h)) {
		limit := idle[kind] + spare
		if strings.Contains(kind, "/internal/wire.") {
			limit += spareStreams
		} else if idle[kind] == 0 {
			limit = 1
		}
		if h[kind] > limit {
			err = errors.Join(err, fmt.Errorf("%d of %s, against %d when idle", h[kind], kind, idle[kind]))
		}
	}
	return err
}

// addGoroutines reads a profile in the format of debug=1. A goroutine goes by the innermost function of Drover's, or else by its outermost.
func (h holdings) addGoroutines(role, profile string) {
	for stack := range strings.SplitSeq(profile, "\n\n") {
		var function string
		for _, frame := range stackFrame.FindAllStringSubmatch(stack, -1) {
			if function = frame[1]; strings.Contains(function, "/drover/") {
				break
			}
		}
		if count := stackCount.FindStringSubmatch(stack); count != nil {
			n, _ := strconv.Atoi(count[1])
			h[role+" goroutine "+function] += n
		}
	}
}

var (
	stackCount = regexp.MustCompile(`(?m)^(\d+) @`)
	stackFrame = regexp.MustCompile(`(?m)^#\s+0x\w+\s+(\S+)\+0x`)
	inode      = regexp.MustCompile(`:\[\d+\]$`)
)

// addDescriptors passes over the connections, which have limits of their own.
func (h holdings) addDescriptors(role string, pid int, dir string, except connections) {
	links, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	for _, link := range links {
		fd, _ := strconv.Atoi(filepath.Base(link))
		if target, err := os.Readlink(link); err == nil && except[fd] == "" {
			h[role+" descriptor "+inode.ReplaceAllString(strings.TrimPrefix(target, dir), "")]++
		}
	}
}

func roleOf(name string) string { return strings.TrimRight(name, "123") }

func (m *machine) holdings() (holdings, connections, error) {
	status, profile, err := m.call(http.MethodGet, "/v1/agent/pprof/goroutine?debug=1", nil)
	if err != nil || status != http.StatusOK {
		return nil, nil, errors.Join(err, fmt.Errorf("%s gives no profile: %s", m, profile))
	}
	h, role := holdings{}, roleOf(m.name)
	if h.addGoroutines(role, string(profile)); len(h) == 0 {
		return nil, nil, fmt.Errorf("the profile of %s shows no goroutine: %s", m, profile)
	}
	c, err := m.connections()
	h.addDescriptors(role, m.pid(), m.dir, c)
	for _, p := range m.supervisors() {
		h.addDescriptors("supervisor", p.pid, m.dir, nil)
	}
	return h, c, err
}

// measureIdle returns the most that any process of a role has of each kind, so that it covers a leader and a follower.
func (w *world) measureIdle() (holdings, bool) {
	idle := holdings{}
	return idle, w.insist(func() error {
		for _, m := range w.machines() {
			h, _, err := m.holdings()
			if err != nil {
				return err
			}
			for kind, n := range h {
				idle[kind] = max(idle[kind], n)
			}
		}
		return nil
	})
}

func (m *machine) checkHoldings(idle holdings) error {
	h, c, err := m.holdings()
	if err = errors.Join(err, h.excess(idle), c.excess(m.name)); err != nil {
		return fmt.Errorf("%s: %w", m, err)
	}
	return nil
}
