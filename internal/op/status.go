package op

import "net"

// The state of the servers.
var (
	Ping        = local[*QueryOptions, Empty]("Status.Ping", anyone)
	GetLeader   = read[*QueryOptions, string]("Status.Leader", anyone)
	ListPeers   = read[*QueryOptions, []string]("Status.Peers", anyone)
	ListRegions = local[*QueryOptions, []string]("Region.List", anyone)
	ListMembers = local[*QueryOptions, MembersReply]("Status.Members", nodeRead)
)

// MembersReply is the gossip pool as one server sees it.
type MembersReply struct {
	ServerName   string
	ServerRegion string
	ServerDC     string
	Members      []*Member
}

// Member is a server in the gossip pool.
type Member struct {
	Name        string
	Addr        net.IP
	Port        uint16
	Tags        map[string]string
	Status      string
	ProtocolMin uint8
	ProtocolMax uint8
	ProtocolCur uint8
	DelegateMin uint8
	DelegateMax uint8
	DelegateCur uint8
}
