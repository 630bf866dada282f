package config

import (
	"testing"

	"github.com/shoenig/test/must"
)

func TestTheDockerBlockWinsOverOlderOptions(t *testing.T) {
	c := read(t, aClient+`client { options = {
			"docker.privileged.enabled" = "true", "docker.volumes.enabled" = "true"
			"docker.cleanup.image.delay" = "1h", "docker.caps.allowlist" = "chown, kill"
		} }
		plugin "docker" { config {
			volumes { enabled = false }
			gc { dangling_containers { period = "2m" } }
			logging { config { max-size = "1m" } }
		} }`)
	docker, err := c.Docker()
	must.NoError(t, err)
	must.True(t, *docker.AllowPrivileged)
	must.False(t, *docker.Volumes.Enabled)
	must.Eq(t, []DurationText{"1h", "2m"}, []DurationText{docker.GC.ImageDelay, docker.GC.Dangling.Period})
	must.Eq(t, []string{"chown", "kill"}, *docker.AllowCaps)
	must.Eq(t, map[string]string{"max-size": "1m"}, docker.Logging.Config)
	warnings, err := c.Unsupported()
	must.NoError(t, err)
	must.SliceEmpty(t, warnings)
}

func TestFaultsInDockerSettingsAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		`plugin "docker" { config { allow_all = true } }`:           "plugin.docker.config.allow_all: unexpected key",
		`plugin "docker" { config { gc { image_delay = "3" } } }`:   "plugin.docker.config.gc.image_delay",
		`client { options = { "docker.volumes.enabled" = "yes" } }`: "client.options.docker.volumes.enabled",
	} {
		_, err := read(t, aClient+text).Docker()
		must.ErrorContains(t, err, want)
	}
}
