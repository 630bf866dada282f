package membership

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"net"
	"slices"
	"strconv"
	"sync"

	"github.com/hashicorp/raft"
	"github.com/hashicorp/serf/serf"

	"github.com/drover-sched/drover/internal/version"
)

const (
	// role keeps Nomad's servers and Drover's apart: each admits only its own.
	role = "drover"
	// RaftProtocol is the only version of Raft's protocol in use.
	RaftProtocol = "3"
	// maxDeparted bounds the memory of servers that gossip has forgotten.
	maxDeparted = 32
)

// Status is what gossip believes of a server.
type Status uint8

const (
	Alive  Status = iota + 1
	Failed        // silent, and expected back
	Left          // gone for good: it left, was forced to, or another server took its name
)

// Server is a server as it describes itself.
type Server struct {
	ID         raft.ServerID
	Name       string // with the region
	Region     string
	Datacenter string
	Version    string
	Format     int // the newest state.Format that it reads
	Expect     int // its bootstrap_expect
	Status     Status
	// PassDigest is that of a secret which the server shows to the others. Only a member of the pool can publish one.
	PassDigest string

	// RPCAddr is where clients reach it.
	RPCAddr string
	// PeerAddr is where servers reach it: RPCAddr's port on the host that it gossips from,
	// since RPCAddr may lead to a balancer.
	PeerAddr raft.ServerAddress
}

// PeerAddr returns a Server's PeerAddr.
func PeerAddr(gossipHost net.IP, rpcAddr string) raft.ServerAddress {
	_, port, _ := net.SplitHostPort(rpcAddr) // without a port, the dial reports it
	return raft.ServerAddress(net.JoinHostPort(gossipHost.String(), port))
}

func (s Server) tags() map[string]string {
	host, port, _ := net.SplitHostPort(s.RPCAddr)
	tags := map[string]string{
		"role": role, "id": string(s.ID), "region": s.Region, "dc": s.Datacenter, "rpc_addr": host, "port": port,
		"vsn": "1", "raft_vsn": RaftProtocol, "build": s.Version, "revision": version.Revision, "format": strconv.Itoa(s.Format),
		"pass_digest": s.PassDigest,
	}
	if s.Expect > 0 {
		tags["expect"] = strconv.Itoa(s.Expect)
	}
	if s.Expect == 1 {
		tags["bootstrap"] = "1"
	}
	return tags
}

func serverOf(m serf.Member) Server {
	s := Server{
		ID: raft.ServerID(m.Tags["id"]), Name: m.Name, Region: m.Tags["region"], Datacenter: m.Tags["dc"], Version: m.Tags["build"],
		RPCAddr: net.JoinHostPort(m.Tags["rpc_addr"], m.Tags["port"]), PassDigest: m.Tags["pass_digest"],
	}
	s.PeerAddr = PeerAddr(m.Addr, s.RPCAddr)
	s.Format, _ = strconv.Atoi(m.Tags["format"]) // 0 if absent
	s.Expect, _ = strconv.Atoi(m.Tags["expect"])
	switch m.Status {
	case serf.StatusFailed:
		s.Status = Failed
	case serf.StatusLeft:
		s.Status = Left
	default: // one that is leaving still takes part
		s.Status = Alive
	}
	return s
}

// Servers is a list in the order of IDs, which must not be changed.
type Servers []Server

// DigestOf returns the PassDigest of a pass.
func DigestOf(pass string) string {
	sum := sha256.Sum256([]byte(pass))
	return hex.EncodeToString(sum[:16])
}

// Vouch reports whether a pass is that of one of the servers.
func (all Servers) Vouch(pass string) bool {
	digest := DigestOf(pass)
	return slices.ContainsFunc(all, func(s Server) bool { return s.PassDigest == digest })
}

// Find returns the server with that ID.
func (all Servers) Find(id raft.ServerID) (Server, bool) {
	if i := slices.IndexFunc(all, func(s Server) bool { return s.ID == id }); i >= 0 {
		return all[i], true
	}
	return Server{}, false
}

// Alive returns the servers that are.
func (all Servers) Alive() Servers {
	return slices.DeleteFunc(slices.Clone(all), func(s Server) bool { return s.Status != Alive })
}

// Locate returns where to dial the server that Raft has recorded at that address.
// It returns none if another server lives there now, whose votes would count twice.
func (all Servers) Locate(recorded raft.Server) raft.ServerAddress {
	if s, ok := all.Find(recorded.ID); ok && s.Status == Alive {
		return s.PeerAddr
	}
	if slices.ContainsFunc(all, func(s Server) bool { return s.Status == Alive && s.PeerAddr == recorded.Address }) {
		return ""
	}
	return recorded.Address
}

// Roster holds the servers that a Pool has heard of. The zero value is empty.
type Roster struct {
	mu       sync.Mutex // guards the rest
	members  Servers    // as gossip has them
	departed Servers    // no longer in gossip, oldest first
	all      Servers
	changed  chan struct{}
}

// Servers returns them all, this one included.
func (r *Roster) Servers() Servers {
	all, _ := r.Watch()
	return all
}

// Watch also returns a channel that is closed when the list is out of date.
func (r *Roster) Watch() (Servers, <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.changed == nil {
		r.changed = make(chan struct{})
	}
	return r.all, r.changed
}

// set replaces the members. An ID that vanishes is kept as Left, so that the leader takes it out of Raft.
func (r *Roster) set(members Servers) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, old := range r.members {
		old.Status = Left
		r.departed = append(r.departed, old)
	}
	r.departed = slices.DeleteFunc(r.departed, func(s Server) bool {
		_, present := members.Find(s.ID)
		return present
	})
	r.members, r.departed = members, r.departed[max(0, len(r.departed)-maxDeparted):]

	// A server that was renamed is in gossip twice. Its live entry counts.
	all := slices.Concat(r.members, r.departed)
	slices.SortFunc(all, func(a, b Server) int { return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Status, b.Status)) })
	r.all = slices.CompactFunc(all, func(a, b Server) bool { return a.ID == b.ID })
	if r.changed != nil {
		close(r.changed)
		r.changed = nil
	}
}
