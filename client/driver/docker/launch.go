package docker

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/client"
	"github.com/moby/moby/client/pkg/versions"

	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/internal/pause"
)

const (
	// launchTimeout bounds the creation and start of a container, which a stop cannot call off.
	launchTimeout = 5 * time.Minute
	// namePause spaces attempts at a name whose last container is still being removed.
	namePause = 200 * time.Millisecond
)

// launch creates and starts the container of a recorded run, or leaves none.
func (d *Driver) launch(ctx context.Context, id driver.RunID, p plan) error {
	bounded, cancel := context.WithTimeout(ctx, launchTimeout)
	defer cancel()
	p.config.Labels[clientLabel], p.config.Labels[runLabel] = d.records.client, string(id)
	created, err := d.create(bounded, p)
	for attempt := 1; errdefs.IsConflict(err) && attempt < max(p.attempts, 2); attempt++ {
		// Only an earlier run of the same task has both its name and its allocation.
		old, inspectErr := d.engine.ContainerInspect(bounded, p.name, client.ContainerInspectOptions{})
		if inspectErr != nil || old.Container.Config.Labels[allocLabel] != p.config.Labels[allocLabel] || d.remove(bounded, old.Container.ID) != nil {
			pause.For(bounded, namePause<<min(attempt, 5))
		}
		created, err = d.create(bounded, p)
	}
	if err != nil {
		return classify(fmt.Errorf("failed to create container: %w", err))
	}
	for _, warning := range created.Warnings {
		d.logger.Debug("the engine warns of a container", "container", p.name, "warning", warning)
	}
	if _, err := d.engine.ContainerStart(bounded, created.ID, client.ContainerStartOptions{}); err != nil {
		if ctx.Err() == nil { // else the agent is ending, and the next one finds out whether it runs
			_ = d.remove(bounded, created.ID) // Release tries again
		}
		return classify(fmt.Errorf("failed to start container %s: %w", created.ID, err))
	}
	return nil
}

// classify marks an error of the engine as recoverable, unless the fault lies in the request.
func classify(err error) error {
	if errdefs.IsInvalidArgument(err) || errdefs.IsNotFound(err) {
		return err
	}
	return driver.Recoverable(err)
}

func (d *Driver) create(ctx context.Context, p plan) (client.ContainerCreateResult, error) {
	options := client.ContainerCreateOptions{Name: p.name, Config: &p.config, HostConfig: &p.host}
	hasMAC := len(p.endpoint.MacAddress) > 0
	if hasMAC || p.endpoint.IPAMConfig != nil || len(p.endpoint.Aliases) > 0 {
		options.NetworkingConfig = &network.NetworkingConfig{
			EndpointsConfig: map[string]*network.EndpointSettings{cmp.Or(string(p.host.NetworkMode), "default"): &p.endpoint},
		}
	}
	version := d.engine.ClientVersion()
	if !hasMAC || !versions.LessThan(version, "1.44") {
		return d.engine.ContainerCreate(ctx, options)
	}
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) { return d.engine.Dialer()(ctx) }
	older, err := client.New(client.WithHost("tcp://"+client.DummyHost), client.WithAPIVersion(version), client.WithHTTPClient(&http.Client{
		Transport: macTransport{mac: p.endpoint.MacAddress, base: &http.Transport{DialContext: dial, DisableKeepAlives: true}},
	}))
	if err != nil {
		return client.ContainerCreateResult{}, err
	}
	defer older.Close()
	return older.ContainerCreate(ctx, options)
}

// macTransport adds to a request the field in which engines before version 25 take a MAC address. The client's types have lost it.
type macTransport struct {
	mac  network.HardwareAddr
	base http.RoundTripper
}

func (t macTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	defer request.Body.Close()
	object, err := io.ReadAll(request.Body)
	if err != nil {
		return nil, err
	}
	body := fmt.Sprintf(`{"MacAddress":%q,%s`, t.mac, bytes.TrimPrefix(object, []byte("{")))
	request = request.Clone(request.Context())
	request.Body, request.GetBody, request.ContentLength = io.NopCloser(strings.NewReader(body)), nil, int64(len(body))
	return t.base.RoundTrip(request)
}

// remove kills a container, and removes it with its anonymous volumes.
func (d *Driver) remove(ctx context.Context, container string) error {
	_, err := d.engine.ContainerRemove(ctx, container, client.ContainerRemoveOptions{Force: true, RemoveVolumes: true})
	if errdefs.IsNotFound(err) {
		return nil
	}
	return err
}
