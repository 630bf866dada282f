package model

import (
	"errors"
	"time"
)

// AutopilotConfig says when the leader promotes and removes servers.
type AutopilotConfig struct {
	CleanupDeadServers bool
	// A server is healthy within these two distances of the leader.
	LastContactThreshold time.Duration
	MaxTrailingLogs      uint64
	// MinQuorum is the number of servers below which no dead one is removed.
	MinQuorum uint
	// ServerStabilizationTime is how long a new server must be healthy to get a vote.
	ServerStabilizationTime time.Duration

	// These three belong to Nomad Enterprise, and must be false.
	EnableRedundancyZones   bool
	DisableUpgradeMigration bool
	EnableCustomUpgrades    bool

	CreateIndex uint64
	ModifyIndex uint64
}

// DefaultAutopilotConfig returns the settings of a cluster that sets none.
func DefaultAutopilotConfig() AutopilotConfig {
	return AutopilotConfig{
		CleanupDeadServers: true, LastContactThreshold: 200 * time.Millisecond, MaxTrailingLogs: 250,
		ServerStabilizationTime: 10 * time.Second,
	}
}

// Validate refuses what autopilot cannot act on.
func (c *AutopilotConfig) Validate() error {
	switch {
	case c.LastContactThreshold < 0 || c.ServerStabilizationTime < 0:
		return errors.New("LastContactThreshold and ServerStabilizationTime must not be negative")
	case c.EnableRedundancyZones || c.DisableUpgradeMigration || c.EnableCustomUpgrades:
		return errors.New("EnableRedundancyZones, DisableUpgradeMigration and EnableCustomUpgrades belong to Nomad Enterprise")
	}
	return nil
}
