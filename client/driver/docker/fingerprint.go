package docker

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/moby/moby/client"

	"github.com/drover-sched/drover/client/driver"
)

// describePeriod spaces the questions that make the engine run programs. In between it is only pinged.
const describePeriod = time.Minute

// health is what is known of the engine.
type health struct {
	mu         sync.Mutex
	attributes map[string]string // nil until it has answered once
	read       time.Time         // zero if it has been away since
}

// Fingerprint implements driver.Driver. An engine that goes away stays detected, with its attributes.
func (d *Driver) Fingerprint(ctx context.Context) driver.Fingerprint {
	if !d.config.Enabled {
		return driver.Fingerprint{Description: "disabled"}
	}
	h := &d.health
	h.mu.Lock()
	defer h.mu.Unlock()
	_, err := d.engine.Ping(ctx, client.PingOptions{})
	if err != nil {
		h.read = time.Time{}
	} else if time.Since(h.read) > describePeriod {
		if attributes, failure := d.describe(ctx); failure == nil {
			h.attributes, h.read = attributes, time.Now()
		} else if h.attributes == nil {
			err = failure
		}
	}
	if err != nil {
		d.logger.Trace("the engine does not answer", "error", err)
		return driver.Fingerprint{Detected: h.attributes != nil, Description: "Failed to connect to docker daemon", Attributes: h.attributes}
	}
	return driver.Fingerprint{Detected: true, Healthy: true, Description: "Healthy", Attributes: h.attributes}
}

func (d *Driver) describe(ctx context.Context) (map[string]string, error) {
	const prefix = "driver." + Name
	found, err := d.engine.Info(ctx, client.InfoOptions{})
	if err != nil {
		return nil, err
	}
	attributes := map[string]string{
		prefix: "true", prefix + ".version": found.Info.ServerVersion, prefix + ".os_type": found.Info.OSType,
		prefix + ".runtimes": strings.Join(slices.Sorted(maps.Keys(found.Info.Runtimes)), ","),
	}
	if d.config.AllowPrivileged {
		attributes[prefix+".privileged.enabled"] = "true"
	}
	if d.config.AllowVolumes {
		attributes[prefix+".volumes.enabled"] = "true"
	}
	bridge, _ := d.engine.NetworkInspect(ctx, "bridge", client.NetworkInspectOptions{}) // it may have none
	if ranges := bridge.Network.IPAM.Config; len(ranges) > 0 && ranges[0].Gateway.IsValid() {
		attributes[prefix+".bridge_ip"] = ranges[0].Gateway.String()
	}
	return attributes, ctx.Err()
}
