package docker

import (
	"context"
	"errors"
	"fmt"

	"github.com/moby/moby/api/types/container"

	"github.com/drover-sched/drover/client/driver"
)

func pauseName(allocID string) string { return "nomad_init_" + allocID }

// pauseRun is the ID under which a pause container is recorded.
func pauseRun(allocID string) driver.RunID { return driver.RunID("network-" + allocID) }

// MakeNetwork implements driver.NetworkMaker. The engine is not told to restart the
// pause container: that would give it an empty namespace which looks like the old one.
func (d *Driver) MakeNetwork(ctx context.Context, owner driver.Owner, hostname string) (string, error) {
	if !d.config.Enabled {
		return "", errDisabled
	}
	err := d.startPause(ctx, owner.AllocID, hostname)
	if err == nil {
		var namespace string
		if namespace, err = d.FindNetwork(ctx, owner.AllocID); err == nil {
			return namespace, nil
		}
	}
	if errors.Is(err, driver.ErrNoNetwork) {
		err = errors.New("it ended at once")
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), killTimeout)
	defer cancel()
	return "", errors.Join(fmt.Errorf("the pause container, of infra_image %q: %w", d.config.InfraImage, err), d.DestroyNetwork(ctx, owner.AllocID))
}

func (d *Driver) startPause(ctx context.Context, allocID, hostname string) error {
	id, name := pauseRun(allocID), pauseName(allocID)
	request, err := taskConfig{Image: d.config.InfraImage}.imageRequest(d.config.InfraPullTimeout)
	if err != nil {
		return err
	}
	image, err := d.images.get(ctx, id, request, func(string, string) {})
	if err != nil {
		return err
	}
	if err := d.records.write(id, record{Container: name, Image: image}); err != nil {
		return err
	}
	// A launch that is cut short may still create the container, after the search for it.
	return d.launch(d.life, id, plan{
		name: name, attempts: d.config.NameAttempts,
		config: container.Config{Image: image.Name, Hostname: hostname, Labels: map[string]string{allocLabel: allocID}},
		host:   container.HostConfig{NetworkMode: "none"},
	})
}

// FindNetwork implements driver.NetworkMaker.
func (d *Driver) FindNetwork(ctx context.Context, allocID string) (string, error) {
	switch _, c, err := d.inspect(ctx, pauseRun(allocID)); {
	case errors.Is(err, driver.ErrNoRun), err == nil && !c.State.Running:
		return "", driver.ErrNoNetwork
	case err != nil:
		return "", err
	default:
		return c.NetworkSettings.SandboxKey, nil
	}
}

// DestroyNetwork implements driver.NetworkMaker.
func (d *Driver) DestroyNetwork(ctx context.Context, allocID string) error {
	return d.release(ctx, pauseRun(allocID), true)
}
