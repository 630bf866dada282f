package model

import "time"

// ChangeMode says what is done to a task when one of its files or tokens changes.
type ChangeMode string

const (
	ChangeNoop    ChangeMode = "noop"
	ChangeRestart ChangeMode = "restart"
	ChangeSignal  ChangeMode = "signal"
	ChangeRun     ChangeMode = "script"
)

// Template is a file that is rendered for a task, and again when its data changes.
type Template struct {
	SourcePath    string
	DestPath      string
	EmbeddedTmpl  string
	ChangeMode    ChangeMode
	ChangeSignal  string
	ChangeScript  *ChangeScript
	Once          bool
	Splay         time.Duration
	Perms         string
	Uid           *int
	Gid           *int
	LeftDelim     string
	RightDelim    string
	Envvars       bool
	VaultGrace    time.Duration // retired
	Wait          *WaitConfig
	ErrMissingKey bool
}

// ChangeScript is the command of the change mode "script".
type ChangeScript struct {
	Command     string
	Args        []string
	Timeout     time.Duration
	FailOnError bool
}

// WaitConfig delays a render until its data has been quiet for Min, but no longer than Max.
type WaitConfig struct {
	Min *time.Duration
	Max *time.Duration
}
