package docker

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"
)

// Config is what the agent's plugin "docker" block says. DefaultConfig is its starting point.
type Config struct {
	// Enabled is false for a driver that starts nothing, but looks after what it started before.
	Enabled bool
	// Endpoint is the engine's URL. Without one, DOCKER_HOST and its kin decide.
	Endpoint               string
	TLSCert, TLSKey, TLSCA string
	// AuthFile is a Docker config file, and AuthHelper the end of a credential helper's name.
	AuthFile, AuthHelper string

	AllowPrivileged bool
	AllowCaps       []string
	AllowRuntimes   []string
	// AllowVolumes lets tasks mount named volumes, and paths outside their allocation's directory.
	AllowVolumes bool
	SELinuxLabel string

	// ExtraLabels are patterns for the names of the labels that describe a container's task.
	ExtraLabels          []string
	Logging              Logging
	DisableLogCollection bool
	PidsLimit            int
	OOMScoreAdj          int
	// NameAttempts is how often a container is created, while an earlier one has its name.
	NameAttempts int

	InfraImage                                         string
	PullTimeout, InfraPullTimeout, PullActivityTimeout time.Duration

	GC GC

	// TotalMHz and Cores describe the node, for cpu_hard_limit.
	TotalMHz int64
	Cores    int
	// CorePool lists the cores that tasks may use. Without it, containers are never moved.
	CorePool []uint16
}

// Logging chooses the engine's log driver.
type Logging struct {
	Type string `config:"type"`
	// Driver is another name for Type.
	Driver string            `config:"driver"`
	Config map[string]string `config:"config"`
}

// GC says what the driver removes from the engine.
type GC struct {
	Images     bool
	ImageDelay time.Duration
	Containers bool

	Strays, StraysDryRun    bool
	StrayPeriod, StrayGrace time.Duration
}

// DefaultConfig returns the settings of an agent without a plugin block.
func DefaultConfig() Config {
	return Config{
		Enabled:       true,
		AllowCaps:     slices.DeleteFunc(engineCaps(), func(name string) bool { return name == "net_raw" }),
		AllowRuntimes: []string{"runc", "nvidia"},
		NameAttempts:  5,
		InfraImage:    "registry.k8s.io/pause:3.3",
		PullTimeout:   5 * time.Minute, InfraPullTimeout: 5 * time.Minute, PullActivityTimeout: 2 * time.Minute,
		GC: GC{
			Images: true, ImageDelay: 3 * time.Minute, Containers: true,
			Strays: true, StrayPeriod: 5 * time.Minute, StrayGrace: 5 * time.Minute,
		},
	}
}

func (c Config) validate() error {
	var faults []error
	require := func(met bool, format string, args ...any) {
		if !met {
			faults = append(faults, fmt.Errorf(format, args...))
		}
	}
	for _, pattern := range c.ExtraLabels {
		_, err := path.Match(pattern, "")
		require(err == nil, "extra_labels: %q is not a valid pattern", pattern)
	}
	_, err := parseImage(c.InfraImage)
	require(err == nil, "infra_image: %v", err)
	require((c.TLSCert == "") == (c.TLSKey == ""), "tls: cert and key need each other")
	require(!strings.Contains(c.AuthHelper, "/"), "auth.helper: %q must be a name, not a path", c.AuthHelper)
	require(c.PidsLimit >= 0, "pids_limit must not be negative")
	require(c.NameAttempts > 0, "container_exists_attempts must be positive")
	require(c.OOMScoreAdj >= 0 && c.OOMScoreAdj <= maxOOMScore, "oom_score_adj must be from 0 to %d", maxOOMScore)
	require(min(c.PullTimeout, c.InfraPullTimeout, c.PullActivityTimeout) > 0, "the timeouts of pulls must be positive")
	require(c.GC.StrayPeriod > 0, "gc.dangling_containers.period must be positive")
	return errors.Join(faults...)
}
