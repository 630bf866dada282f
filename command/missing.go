package command

const (
	notYet     = "Drover does not have it yet"
	noCSI      = "it is for CSI volumes, which Drover does not support"
	enterprise = "it belongs to Nomad Enterprise"
)

// missing gives, for each command of Nomad 1.11 that Drover lacks, the reason to refuse it with.
// A name also covers the commands below it that the tree does not have.
var missing = map[string]string{
	"operator client-state": notYet,
	"operator raft info":    notYet,
	"operator raft logs":    notYet,
	"operator raft state":   notYet,
	"ui":                    notYet,

	"operator snapshot redact": notYet,
	"operator snapshot state":  notYet,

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
