package docker

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/distribution/reference"

	"github.com/drover-sched/drover/client/driver"
)

const maxOOMScore = 1000

// taskConfig is the config block of a task.
type taskConfig struct {
	Image            string   `config:"image"`
	Load             string   `config:"load"`
	ForcePull        bool     `config:"force_pull"`
	ImagePullTimeout string   `config:"image_pull_timeout"`
	Auth             taskAuth `config:"auth"`
	AuthSoftFail     bool     `config:"auth_soft_fail"`

	Entrypoint   []string          `config:"entrypoint"`
	Command      string            `config:"command"`
	Args         []string          `config:"args"`
	WorkDir      string            `config:"work_dir"`
	Init         bool              `config:"init"`
	Interactive  bool              `config:"interactive"`
	TTY          bool              `config:"tty"`
	Labels       map[string]string `config:"labels"`
	Logging      Logging           `config:"logging"`
	NameAttempts int               `config:"container_exists_attempts"`
	Healthchecks struct {
		Disable bool `config:"disable"`
	} `config:"healthchecks"`

	NetworkMode      string         `config:"network_mode"`
	NetworkAliases   []string       `config:"network_aliases"`
	Ports            []string       `config:"ports"`
	PortMap          map[string]int `config:"port_map"`
	Hostname         string         `config:"hostname"`
	DNSServers       []string       `config:"dns_servers"`
	DNSSearchDomains []string       `config:"dns_search_domains"`
	DNSOptions       []string       `config:"dns_options"`
	ExtraHosts       []string       `config:"extra_hosts"`
	IPv4Address      string         `config:"ipv4_address"`
	IPv6Address      string         `config:"ipv6_address"`
	MACAddress       string         `config:"mac_address"`
	AdvertiseIPv6    bool           `config:"advertise_ipv6_address"`

	Volumes        []string          `config:"volumes"`
	VolumeDriver   string            `config:"volume_driver"`
	Mount          []taskMount       `config:"mount"`
	Mounts         []taskMount       `config:"mounts"`
	Tmpfs          []string          `config:"tmpfs"`
	Devices        []taskDevice      `config:"devices"`
	ReadonlyRootfs bool              `config:"readonly_rootfs"`
	StorageOpt     map[string]string `config:"storage_opt"`

	Privileged  bool              `config:"privileged"`
	CapAdd      []string          `config:"cap_add"`
	CapDrop     []string          `config:"cap_drop"`
	GroupAdd    []string          `config:"group_add"`
	SecurityOpt []string          `config:"security_opt"`
	Sysctl      map[string]string `config:"sysctl"`
	Runtime     string            `config:"runtime"`
	Isolation   string            `config:"isolation"`
	CgroupNS    string            `config:"cgroupns"`
	IPCMode     string            `config:"ipc_mode"`
	PIDMode     string            `config:"pid_mode"`
	UTSMode     string            `config:"uts_mode"`
	UsernsMode  string            `config:"userns_mode"`

	CPUHardLimit    bool              `config:"cpu_hard_limit"`
	CPUCFSPeriod    int               `config:"cpu_cfs_period"`
	CPUSetCPUs      string            `config:"cpuset_cpus"`
	MemoryHardLimit int               `config:"memory_hard_limit"`
	ShmSize         int               `config:"shm_size"`
	PidsLimit       int               `config:"pids_limit"`
	OOMScoreAdj     int               `config:"oom_score_adj"`
	Ulimit          map[string]string `config:"ulimit"`
}

type taskAuth struct {
	Username string `config:"username"`
	Password string `config:"password"`
	// Email is one that registries no longer ask for.
	Email         string `config:"email"`
	ServerAddress string `config:"server_address"`
}

type taskMount struct {
	Type        string `config:"type"`
	Source      string `config:"source"`
	Target      string `config:"target"`
	ReadOnly    bool   `config:"readonly"`
	BindOptions struct {
		Propagation string `config:"propagation"`
	} `config:"bind_options"`
	VolumeOptions struct {
		NoCopy       bool              `config:"no_copy"`
		Labels       map[string]string `config:"labels"`
		DriverConfig struct {
			Name    string            `config:"name"`
			Options map[string]string `config:"options"`
		} `config:"driver_config"`
	} `config:"volume_options"`
	TmpfsOptions struct {
		Size int `config:"size"`
		Mode int `config:"mode"`
	} `config:"tmpfs_options"`
}

type taskDevice struct {
	HostPath          string `config:"host_path"`
	ContainerPath     string `config:"container_path"`
	CgroupPermissions string `config:"cgroup_permissions"`
}

func badConfig(format string, args ...any) error {
	return &driver.ConfigError{Err: fmt.Errorf(format, args...)}
}

// CheckKeys is a driver.KeyCheck.
func CheckKeys(block map[string]any) error {
	_, err := decodeKeys(block)
	return err
}

func decodeKeys(block map[string]any) (taskConfig, error) {
	task, err := driver.DecodeConfig[taskConfig](block)
	if err == nil && task.Isolation != "" {
		err = badConfig(`"isolation" needs Windows, which Drover does not support`)
	}
	return task, err
}

func decodeTask(block map[string]any) (taskConfig, error) {
	task, err := decodeKeys(block)
	switch {
	case err != nil:
		return task, err
	case task.Image == "":
		return task, badConfig(`the argument "image" is required`)
	case task.OOMScoreAdj < 0 || task.OOMScoreAdj > maxOOMScore:
		return task, badConfig("oom_score_adj must be from 0 to %d, not %d", maxOOMScore, task.OOMScoreAdj)
	case min(task.MemoryHardLimit, task.ShmSize, task.PidsLimit, task.NameAttempts) < 0:
		return task, badConfig("memory_hard_limit, shm_size, pids_limit and container_exists_attempts must not be negative")
	}
	return task, nil
}

// imageRequest says which image a container needs, and how to come by it.
type imageRequest struct {
	image        reference.Named
	always       bool // pull even if the engine has it
	timeout      time.Duration
	auth         taskAuth
	authSoftFail bool
}

func (r imageRequest) name() string { return reference.FamiliarString(r.image) }

func (t taskConfig) imageRequest(timeout time.Duration) (imageRequest, error) {
	image, err := parseImage(t.Image)
	if err != nil {
		return imageRequest{}, badConfig("image: %w", err)
	}
	if t.ImagePullTimeout != "" {
		if timeout, err = time.ParseDuration(t.ImagePullTimeout); err != nil || timeout <= 0 {
			return imageRequest{}, badConfig(`image_pull_timeout must be a duration such as "10m", not %q`, t.ImagePullTimeout)
		}
	}
	tagged, ok := image.(reference.Tagged)
	always := t.ForcePull || ok && tagged.Tag() == "latest"
	return imageRequest{image: image, always: always, timeout: timeout, auth: t.Auth, authSoftFail: t.AuthSoftFail}, nil
}

// parseImage returns a name with either a tag or a digest.
func parseImage(name string) (reference.Named, error) {
	image, err := reference.ParseDockerRef(strings.TrimPrefix(strings.TrimSpace(name), "https://"))
	if errors.Is(err, reference.ErrReferenceInvalidFormat) {
		return nil, fmt.Errorf("%q is not the name of an image", name)
	} else if err != nil {
		return nil, fmt.Errorf("%q: %w", name, err)
	}
	return image, nil
}
