package network

import (
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/client/setup"
	"github.com/drover-sched/drover/internal/model"
)

const (
	resolvConfPath = "/etc/resolv.conf"
	hostsPath      = "/etc/hosts"
	// upstreamPath is where systemd-resolved lists the servers behind its stub on loopback.
	upstreamPath = "/run/systemd/resolve/resolv.conf"
)

// mountFiles gives a task files of its own, which it may change. They lie where no task can put a link in their place.
func (m *Manager) mountFiles(task *setup.Task, start *setup.Start, req request, r *record) error {
	separate := r.Namespace != ""
	mount := func(target, content string) error {
		source := filepath.Join(m.dir, req.owner.AllocID, "tasks", task.Spec.Name, filepath.Base(target))
		start.Mounts = append(start.Mounts, driver.Mount{Source: source, Target: target})
		if start.Resumed {
			return nil
		}
		if err := os.MkdirAll(filepath.Dir(source), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(source, []byte(content), 0o644); err != nil {
			return err
		}
		return os.Chmod(source, 0o644) // whatever the agent's umask
	}
	if dns := r.Status.DNS; dns != nil {
		own, _ := os.ReadFile(resolvConfPath) // a host without one has no defaults to give
		upstream, _ := os.ReadFile(upstreamPath)
		if err := mount(resolvConfPath, resolvConf(*dns, hostDNS(string(own), string(upstream), separate))); err != nil {
			return err
		}
	}
	if separate && (task.Root == driver.ImageRoot || req.hostname != "") {
		return mount(hostsPath, hosts(req.containerName(), r.Status))
	}
	return nil
}

// hostDNS returns the host's settings. From a separate network its loopback is out of reach.
func hostDNS(own, upstream string, separate bool) model.DNSConfig {
	dns := parseResolvConf(own)
	if !separate {
		return dns
	}
	dns.Servers = slices.DeleteFunc(dns.Servers, func(server string) bool {
		address, _ := netip.ParseAddr(server)
		return address.IsLoopback()
	})
	if len(dns.Servers) == 0 {
		dns.Servers = parseResolvConf(upstream).Servers
	}
	return dns
}

func parseResolvConf(text string) (dns model.DNSConfig) {
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		line, _, _ = strings.Cut(line, "#")
		switch fields := strings.Fields(line); {
		case len(fields) < 2:
		case fields[0] == "nameserver":
			dns.Servers = append(dns.Servers, fields[1])
		case fields[0] == "search" || fields[0] == "domain":
			dns.Searches = fields[1:]
		case fields[0] == "options":
			dns.Options = append(dns.Options, fields[1:]...)
		}
	}
	return dns
}

// resolvConf takes from the host each list that is not given.
func resolvConf(given, host model.DNSConfig) string {
	either := func(first, second []string) []string {
		if len(first) > 0 {
			return first
		}
		return second
	}
	var text strings.Builder
	for _, server := range either(given.Servers, host.Servers) {
		fmt.Fprintln(&text, "nameserver", server)
	}
	if searches := either(given.Searches, host.Searches); len(searches) > 0 {
		fmt.Fprintln(&text, "search", strings.Join(searches, " "))
	}
	if options := either(given.Options, host.Options); len(options) > 0 {
		fmt.Fprintln(&text, "options", strings.Join(options, " "))
	}
	return text.String()
}

func hosts(name string, status *model.AllocNetworkStatus) string {
	text := "127.0.0.1 localhost\n::1 localhost ip6-localhost ip6-loopback\n"
	if status.Address == "" {
		return text + "127.0.0.1 " + name + "\n"
	}
	for _, address := range slices.Compact([]string{status.Address, status.AddressIPv6}) {
		if address != "" {
			text += address + " " + name + "\n"
		}
	}
	return text
}
