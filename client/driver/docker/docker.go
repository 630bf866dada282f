// Package docker is the docker driver: it runs a task as a container of a Docker engine.
//
// The engine keeps the containers, their exits and their output, so the driver
// needs no process of its own. It keeps a record of each run, written before the
// container is created: a container with its label and no record is a stray.
package docker

import (
	"context"
	"fmt"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/hashicorp/go-hclog"
	"github.com/moby/moby/client"

	"github.com/drover-sched/drover/client/driver"
)

// Name is what jobs and plugin blocks call the driver.
const Name = "docker"

// Driver implements driver.Driver, driver.Fetcher, driver.CoreSharer and driver.NetworkMaker.
type Driver struct {
	config  Config
	engine  *client.Client
	logger  hclog.Logger
	records records
	images  *images
	health  health

	life    context.Context
	end     context.CancelFunc
	working sync.WaitGroup

	coresChanged chan struct{}

	mu       sync.Mutex // guards the rest, and orders a new watch before Release and Close
	watched  map[driver.RunID]*run
	reserved []uint16
}

// New returns a driver that keeps its records in dir. It needs no engine yet. The caller must Close it.
func New(config Config, dir string, logger hclog.Logger) (*Driver, error) {
	if err := config.validate(); err != nil {
		return nil, err
	}
	engine, err := connect(config)
	if err != nil {
		return nil, err
	}
	d := &Driver{config: config, engine: engine, logger: logger, watched: map[driver.RunID]*run{}, coresChanged: make(chan struct{}, 1)}
	if d.records, err = openRecords(dir); err != nil {
		return nil, err
	}
	d.images = openImages(engine, config, filepath.Join(dir, "images.json"), logger)
	for id, rec := range d.records.all() {
		d.images.hold(id, rec.Image)
	}
	d.life, d.end = context.WithCancel(context.Background())
	if len(config.CorePool) > 0 {
		d.working.Go(func() { d.shareCores(d.life) })
	}
	if config.Enabled && config.GC.Images {
		d.working.Go(func() { d.images.collect(d.life) })
	}
	if config.Enabled && config.GC.Strays {
		d.working.Go(func() { d.collectStrays(d.life) })
	}
	return d, nil
}

func connect(config Config) (*client.Client, error) {
	var options []client.Opt
	switch {
	case config.Endpoint != "":
		options = append(options, client.WithHost(config.Endpoint))
	case config.Enabled:
		options = append(options, client.FromEnv)
	default: // a fault in the environment must not stop an agent that has no use for it
		if engine, err := client.New(client.FromEnv); err == nil {
			return engine, nil
		}
	}
	if config.TLSCert != "" || config.TLSCA != "" {
		options = append(options, client.WithTLSClientConfig(config.TLSCA, config.TLSCert, config.TLSKey))
	}
	engine, err := client.New(options...)
	if err != nil {
		return nil, fmt.Errorf("the engine's endpoint: %w", err)
	}
	return engine, nil
}

// Close ends the driver's work, and leaves its containers as they are.
func (d *Driver) Close() error {
	d.mu.Lock()
	d.end()
	d.mu.Unlock()
	d.working.Wait()
	return d.engine.Close()
}

// Traits implements driver.Driver.
func (d *Driver) Traits() driver.Traits {
	return driver.Traits{Name: Name, KillSignal: syscall.SIGTERM, Root: driver.ImageRoot}
}
