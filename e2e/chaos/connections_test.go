package chaos

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/shirou/gopsutil/v4/net"
)

// An idle cluster is no measure for connections: a server keeps those that it opened while it led, or stood for election.
const (
	// betweenServers is one RPC session and Raft's pool of three, in each direction.
	betweenServers = 2 * (1 + 3)
	// withClient is the client's one session.
	withClient = 1
)

// connections gives the name of the machine at the other end of a descriptor.
type connections map[int]string

// connectionsOf finds those of a process to the machines that are named by their addresses.
func connectionsOf(pid int, names map[string]string) (connections, error) {
	sockets, err := net.ConnectionsPidWithoutUids("tcp", int32(pid))
	found := connections{}
	for _, socket := range sockets {
		if name, ok := names[socket.Raddr.IP]; ok {
			found[int(socket.Fd)] = name
		}
	}
	return found, err
}

func (m *machine) connections() (connections, error) {
	names := map[string]string{}
	for _, other := range m.w.machines() {
		names[other.address] = other.name
	}
	return connectionsOf(m.pid(), names)
}

// excess lists the peers to which the machine of that name has more connections than it ever keeps.
func (c connections) excess(name string) (err error) {
	counts := map[string]int{}
	for _, peer := range c {
		counts[peer]++
	}
	for _, peer := range slices.Sorted(maps.Keys(counts)) {
		limit := withClient
		if roleOf(name) == "server" && roleOf(peer) == "server" {
			limit = betweenServers
		}
		if counts[peer] > limit {
			err = errors.Join(err, fmt.Errorf("%d connections with %s, against at most %d", counts[peer], peer, limit))
		}
	}
	return err
}
