package config

import (
	"errors"
	"maps"
	"reflect"
	"slices"

	"github.com/drover-sched/drover/internal/document"
)

// Docker is the configuration of the docker driver. What is nil or empty is left at the driver's default.
type Docker struct {
	Endpoint string `key:"endpoint"`
	Auth     struct {
		Config string `key:"config"`
		Helper string `key:"helper"`
	} `key:"auth"`
	TLS struct {
		Cert string `key:"cert"`
		Key  string `key:"key"`
		CA   string `key:"ca"`
	} `key:"tls"`
	GC struct {
		Image      *bool        `key:"image"`
		ImageDelay DurationText `key:"image_delay"`
		Container  *bool        `key:"container"`
		Dangling   struct {
			Enabled       *bool        `key:"enabled"`
			DryRun        bool         `key:"dry_run"`
			Period        DurationText `key:"period"`
			CreationGrace DurationText `key:"creation_grace"`
		} `key:"dangling_containers"`
	} `key:"gc"`
	Volumes struct {
		Enabled      *bool  `key:"enabled"`
		SELinuxLabel string `key:"selinuxlabel"`
	} `key:"volumes"`
	Logging struct {
		Type   string            `key:"type"`
		Config map[string]string `key:"config"`
	} `key:"logging"`
	AllowPrivileged         *bool        `key:"allow_privileged"`
	AllowCaps               *[]string    `key:"allow_caps"`
	AllowRuntimes           *[]string    `key:"allow_runtimes"`
	ExtraLabels             []string     `key:"extra_labels"`
	InfraImage              string       `key:"infra_image"`
	InfraImagePullTimeout   DurationText `key:"infra_image_pull_timeout"`
	ImagePullTimeout        DurationText `key:"image_pull_timeout"`
	PullActivityTimeout     DurationText `key:"pull_activity_timeout"`
	DisableLogCollection    bool         `key:"disable_log_collection"`
	PidsLimit               int          `key:"pids_limit"`
	OOMScoreAdj             int          `key:"oom_score_adj"`
	ContainerExistsAttempts int          `key:"container_exists_attempts"`

	// These two are read only to warn of them.
	NvidiaRuntime                      string `key:"nvidia_runtime"`
	WindowsAllowInsecureContainerAdmin bool   `key:"windows_allow_insecure_container_admin"`
}

// Docker reads the driver's plugin block. Where that is silent, the older client options decide.
func (c *Config) Docker() (Docker, error) {
	var docker Docker
	d := decoder{record: &record{}}
	options := docker.olderOptions()
	for _, name := range slices.Sorted(maps.Keys(options)) {
		if text := c.Client.Options[name]; text != "" {
			path := "client.options." + name
			d.decode(options[name], &document.Node{Kind: document.String, Text: text, At: c.record.set[path]}, place{path: path})
		}
	}
	for _, name := range []string{"docker.caps.whitelist", "docker.caps.allowlist"} {
		if text := c.Client.Options[name]; text != "" {
			docker.AllowCaps = new(SplitList(text))
		}
	}
	err := c.decodePlugin("docker", &docker)
	return docker, errors.Join(d.err(), err)
}

// olderOptions maps client options to the fields that they set.
func (d *Docker) olderOptions() map[string]reflect.Value {
	fields := map[string]reflect.Value{}
	for name, field := range map[string]any{
		"endpoint": &d.Endpoint, "auth.config": &d.Auth.Config, "auth.helper": &d.Auth.Helper,
		"tls.cert": &d.TLS.Cert, "tls.key": &d.TLS.Key, "tls.ca": &d.TLS.CA,
		"cleanup.image": &d.GC.Image, "cleanup.image.delay": &d.GC.ImageDelay, "cleanup.container": &d.GC.Container,
		"volumes.enabled": &d.Volumes.Enabled, "volumes.selinuxlabel": &d.Volumes.SELinuxLabel, "privileged.enabled": &d.AllowPrivileged,
	} {
		fields["docker."+name] = reflect.ValueOf(field).Elem()
	}
	return fields
}

func (c *Config) dockerWarnings() (warnings []string) {
	docker, _ := c.Docker() // its faults stop the agent when the driver is made
	warn := func(key, feature string) {
		warnings = append(warnings, c.errorAt("plugin.docker.config", "%s has no effect: Drover does not support %s", key, feature).Error())
	}
	if docker.NvidiaRuntime != "" {
		warn("nvidia_runtime", "device plugins")
	}
	if docker.WindowsAllowInsecureContainerAdmin {
		warn("windows_allow_insecure_container_admin", "Windows")
	}
	return warnings
}
