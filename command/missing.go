package command

import "github.com/drover-sched/drover/command/cmd"

const (
	nomadsData = "it reads Nomad's data directories, which Drover never opens"
	noCSI      = cmd.NoCSI
	enterprise = cmd.Enterprise
)

// missing gives, for each command of Nomad 1.11 that Drover lacks, the reason to refuse it with.
// A name also covers the commands below it that the tree does not have.
var missing = map[string]string{
	"operator client-state": nomadsData,
	"operator raft info":    nomadsData,
	"operator raft logs":    nomadsData,
	"operator raft state":   nomadsData,

	"volume deregister": noCSI,
	"volume detach":     noCSI,
	"volume snapshot":   noCSI,

	"alloc pause":          enterprise,
	"deployment unblock":   enterprise,
	"license":              enterprise,
	"operator utilization": enterprise,
	"quota":                enterprise,
	"recommendation":       enterprise,
	"sentinel":             enterprise,
}
