package network

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
)

// firewall is the program that keeps the rules of one address family.
type firewall string

const (
	iptables  firewall = "iptables"
	ip6tables firewall = "ip6tables"
)

func (f firewall) run(ctx context.Context, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, pluginTimeout)
	defer cancel()
	var complaint bytes.Buffer
	cmd := exec.CommandContext(ctx, string(f), append([]string{"-w"}, args...)...)
	cmd.Stderr = &complaint
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w: %s", f, strings.Join(args, " "), err, bytes.TrimSpace(complaint.Bytes()))
	}
	return string(out), nil
}

// sweepMasquerades removes an allocation's ipMasq rules. The plugins find those by the
// addresses in the namespace, and so leave them if the namespace has gone first.
func sweepMasquerades(ctx context.Context, allocID string) (faults error) {
	for _, f := range []firewall{iptables, ip6tables} {
		listing, err := f.run(ctx, "-t", "nat", "-S", "POSTROUTING")
		if err != nil {
			continue // where the table cannot be read, no plugin has written to it
		}
		for _, command := range removals(listing, allocID) {
			_, err := f.run(ctx, append([]string{"-t", "nat"}, command...)...)
			faults = errors.Join(faults, err)
		}
	}
	return faults
}

// removals returns the commands that delete the listed rules whose comment
// names the allocation, and then the chains that they lead to.
func removals(listing, allocID string) (commands [][]string) {
	var chains []string
	for line := range strings.Lines(listing) {
		match, rest, _ := strings.Cut(strings.TrimSpace(line), " --comment ")
		quoted, chain, _ := strings.Cut(rest, " -j ")
		comment, _ := strconv.Unquote(quoted) // empty for a rule of another shape
		if !strings.HasSuffix(comment, "id: "+strconv.Quote(allocID)) || !strings.HasPrefix(chain, "CNI-") {
			continue
		}
		commands = append(commands, slices.Concat([]string{"-D"}, strings.Fields(match)[1:], []string{"--comment", comment, "-j", chain}))
		chains = append(chains, chain)
	}
	for _, chain := range slices.Compact(chains) {
		commands = append(commands, []string{"-F", chain}, []string{"-X", chain})
	}
	return commands
}
