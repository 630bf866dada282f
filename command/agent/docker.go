package agent

import (
	"fmt"
	"path/filepath"

	"github.com/hashicorp/go-hclog"

	"github.com/drover-sched/drover/client"
	"github.com/drover-sched/drover/client/driver/docker"
	"github.com/drover-sched/drover/command/agent/config"
)

// addDocker gives a client the docker driver.
func (a *agent) addDocker(to *client.Config, c *config.Config, logger hclog.Logger) error {
	from, err := c.Docker()
	if err != nil {
		return err
	}
	settings := dockerConfig(from)
	settings.Enabled = driverAllowed(c, docker.Name)
	settings.TotalMHz, settings.Cores = to.Node.NodeResources.TotalMHz(), int(to.Node.NodeResources.Cpu.TotalCpuCores)
	settings.CorePool = to.Node.NodeResources.Cpu.ReservableCpuCores
	d, err := docker.New(settings, filepath.Join(to.StateDir, docker.Name), logger.Named(docker.Name))
	if err != nil {
		return fmt.Errorf("plugin %q: %w", docker.Name, err)
	}
	a.onStop(d.Close)
	to.Drivers = append(to.Drivers, d)
	return nil
}

func dockerConfig(from config.Docker) docker.Config {
	to := docker.DefaultConfig()
	to.Endpoint, to.TLSCert, to.TLSKey, to.TLSCA = from.Endpoint, from.TLS.Cert, from.TLS.Key, from.TLS.CA
	to.AuthFile, to.AuthHelper = from.Auth.Config, from.Auth.Helper
	to.AllowPrivileged = valueOr(from.AllowPrivileged, to.AllowPrivileged)
	to.AllowCaps = valueOr(from.AllowCaps, to.AllowCaps)
	to.AllowRuntimes = valueOr(from.AllowRuntimes, to.AllowRuntimes)
	to.AllowVolumes = valueOr(from.Volumes.Enabled, to.AllowVolumes)
	to.SELinuxLabel, to.ExtraLabels = from.Volumes.SELinuxLabel, from.ExtraLabels
	to.Logging, to.DisableLogCollection = docker.Logging{Type: from.Logging.Type, Config: from.Logging.Config}, from.DisableLogCollection
	to.PidsLimit, to.OOMScoreAdj = from.PidsLimit, from.OOMScoreAdj
	override(&to.NameAttempts, from.ContainerExistsAttempts)
	override(&to.InfraImage, from.InfraImage)
	to.InfraPullTimeout = from.InfraImagePullTimeout.Or(to.InfraPullTimeout)
	to.PullTimeout = from.ImagePullTimeout.Or(to.PullTimeout)
	to.PullActivityTimeout = from.PullActivityTimeout.Or(to.PullActivityTimeout)

	gc, strays := &to.GC, from.GC.Dangling
	gc.Images = valueOr(from.GC.Image, gc.Images)
	gc.Containers = valueOr(from.GC.Container, gc.Containers)
	gc.Strays = valueOr(strays.Enabled, gc.Strays)
	gc.ImageDelay, gc.StraysDryRun = from.GC.ImageDelay.Or(gc.ImageDelay), strays.DryRun
	gc.StrayPeriod, gc.StrayGrace = strays.Period.Or(gc.StrayPeriod), strays.CreationGrace.Or(gc.StrayGrace)
	return to
}
