package main

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/mod/semver"
)

// version is a release's name, such as 0.1.0 or 0.2.0-rc.1.
type version string

func parseVersion(text string) (version, error) {
	if semver.Canonical("v"+text) != "v"+text {
		return "", fmt.Errorf("%q is not a version such as 0.1.0 or 0.2.0-rc.1", text)
	}
	return version(text), nil
}

// standing says who is offered a release.
type standing string

const (
	stable    standing = "stable"    // everyone
	candidate standing = "candidate" // those who follow the candidate channel
	withdrawn standing = "withdrawn" // nobody
)

const indexHeader = "drover-index 1"

// index lists a channel's releases, the newest first.
type index []entry

type entry struct {
	version  version
	standing standing
	// sums is the SHA-256 of the release's SHA256SUMS.
	sums string
}

func parseIndex(text string) (index, error) {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	if lines[0] != indexHeader {
		return nil, fmt.Errorf("it starts with %q, and this tool reads %q", lines[0], indexHeader)
	}
	var x index
	for _, line := range lines[1:] {
		var e entry
		if _, err := fmt.Sscan(line, &e.version, &e.standing, &e.sums); err != nil {
			return nil, fmt.Errorf("line %q: %w", line, err)
		}
		x = append(x, e)
	}
	return x, nil
}

func (x index) String() string {
	var text strings.Builder
	fmt.Fprintln(&text, indexHeader)
	for _, e := range x {
		fmt.Fprintln(&text, e.version, e.standing, e.sums)
	}
	return text.String()
}

func (x index) find(v version) int {
	return slices.IndexFunc(x, func(e entry) bool { return e.version == v })
}

func (x index) with(e entry) (index, error) {
	if e.standing != stable && e.standing != candidate {
		return nil, fmt.Errorf("CHANNEL is %q, and must be stable or candidate", e.standing)
	}
	if i := x.find(e.version); i >= 0 {
		return nil, fmt.Errorf("%s is already published, as %s, and is never overwritten", e.version, x[i].standing)
	}
	newestFirst := func(a, b entry) int { return semver.Compare("v"+string(b.version), "v"+string(a.version)) }
	return slices.SortedFunc(slices.Values(slices.Concat(x, index{e})), newestFirst), nil
}

func (x index) moved(v version, to standing) (index, error) {
	i := x.find(v)
	if i < 0 {
		return nil, fmt.Errorf("%s is not published", v)
	}
	x = slices.Clone(x)
	x[i].standing = to
	return x, nil
}

// offered returns what those who follow a channel may install.
func (x index) offered(to standing) index {
	return slices.DeleteFunc(slices.Clone(x), func(e entry) bool { return e.standing != stable && e.standing != to })
}
