package model

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
)

const (
	// MaxVariableSize bounds the bytes of a variable's keys and values together.
	MaxVariableSize = 64 << 10

	maxVariablePath = 128
)

// VariableKey names a variable.
type VariableKey struct {
	Namespace string
	Path      string
}

// VariableMetadata is all of a variable that is not secret.
type VariableMetadata struct {
	Namespace   string
	Path        string
	Lock        *VariableLock `json:",omitempty"`
	CreateIndex uint64
	CreateTime  int64
	ModifyIndex uint64
	ModifyTime  int64
}

// Key returns the variable's name.
func (m *VariableMetadata) Key() VariableKey { return VariableKey{m.Namespace, m.Path} }

// LockID returns the ID of the variable's lock, or "".
func (m *VariableMetadata) LockID() string {
	if m.Lock == nil {
		return ""
	}
	return m.Lock.ID
}

// VariableItems are a variable's secrets, by name.
type VariableItems map[string]string

// Variable is a variable in the clear. It is never stored.
type Variable struct {
	VariableMetadata
	Items VariableItems `json:",omitempty"`
}

// SealedVariable is a variable as it is stored.
type SealedVariable struct {
	VariableMetadata
	Data  []byte `bexpr:"-"` // the JSON of the items, encrypted
	KeyID string // of the root key that encrypted it
}

// Validate checks a variable that is to be written.
func (v *Variable) Validate() error {
	if v.Namespace == "*" {
		return errors.New(`can not target wildcard ("*") namespace`)
	}
	size := 0
	for name, value := range v.Items {
		size += len(name) + len(value)
	}
	if size > MaxVariableSize {
		return fmt.Errorf("variables are limited to 64KiB in total size; this one has %d bytes", size)
	}
	return validateVariablePath(v.Path)
}

func validateVariablePath(path string) error {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_~/"
	if path == "" || len(path) > maxVariablePath || strings.Trim(path, allowed) != "" {
		return fmt.Errorf("invalid path %q: use 1 to %d letters, digits and -_~/", path, maxVariablePath)
	}
	switch parts := strings.Split(path, "/"); {
	case parts[0] != "nomad":
		return nil
	case len(parts) == 1:
		return errors.New(`"nomad" is a reserved top-level directory path: write to "nomad/jobs" or below it`)
	case parts[1] == "jobs", parts[1] == "sentinel", parts[1] == "job-templates" && len(parts) == 3:
		return nil
	case parts[1] == "job-templates":
		return errors.New(`"nomad/job-templates" is a reserved directory path: write exactly one level below it`)
	}
	return errors.New(`only paths at "nomad/jobs" or "nomad/job-templates" and below are valid paths under the top-level "nomad" directory`)
}

const (
	defaultLockTTL   = 15 * time.Second
	defaultLockDelay = 15 * time.Second
	minLockTTL       = 10 * time.Second
	maxLockTTL       = 24 * time.Hour
)

// VariableLock keeps a variable for whoever knows its ID.
type VariableLock struct {
	ID        string
	TTL       time.Duration // how often the holder must renew
	LockDelay time.Duration // how long a lock that was not renewed still keeps others out
}

// NormalizeLock checks a request for a lock, which may be nil, and fills in its defaults.
func NormalizeLock(asked *VariableLock) (*VariableLock, error) {
	var lock VariableLock
	if asked != nil {
		lock = *asked
	}
	if lock.TTL == 0 {
		lock.TTL = defaultLockTTL
	}
	if lock.LockDelay == 0 {
		lock.LockDelay = defaultLockDelay
	}
	switch {
	case lock.TTL < 0 || lock.LockDelay < 0:
		return nil, errors.New("Lock delay and TTL must be positive")
	case lock.TTL < minLockTTL || lock.TTL > maxLockTTL:
		return nil, errors.New("TTL must be between 10 seconds and 24 hours")
	}
	return &lock, nil
}

// lockJSON is a lock as HTTP has it.
type lockJSON struct {
	ID             string
	TTL, LockDelay textDuration
}

// MarshalJSON writes the durations as text.
func (l *VariableLock) MarshalJSON() ([]byte, error) {
	return json.Marshal(lockJSON{l.ID, textDuration(l.TTL), textDuration(l.LockDelay)})
}

// UnmarshalJSON takes the durations as text or as nanoseconds.
func (l *VariableLock) UnmarshalJSON(data []byte) error {
	var in lockJSON
	err := json.Unmarshal(data, &in)
	*l = VariableLock{ID: in.ID, TTL: time.Duration(in.TTL), LockDelay: time.Duration(in.LockDelay)}
	return err
}
