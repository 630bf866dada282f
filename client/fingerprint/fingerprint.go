// Package fingerprint describes the host as a node: its attributes, resources
// and networks. It only asks the kernel: it runs no program and contacts nothing.
package fingerprint

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/version"
)

const mebibyte = 1 << 20

// Config is the part of the agent's client block that shapes the node. A zero
// value means what is detected, or the default.
type Config struct {
	// AllocDir selects the file system that is measured. It need not exist yet.
	AllocDir string
	// NoServiceDiscovery keeps away the jobs that have native services.
	NoServiceDiscovery bool

	CPUTotalCompute int
	ReservableCores string
	MemoryTotalMB   int
	DiskTotalMB     int
	DiskFreeMB      int
	Reserved        Reserved

	// NetworkInterface, like the fields of HostNetworks, has its template already evaluated.
	NetworkInterface       string
	NetworkSpeed           int
	PreferredAddressFamily string
	NoLinkLocal            bool // not even on an interface that has no other address
	HostNetworks           []model.HostNetworkInfo
	MinDynamicPort         int
	MaxDynamicPort         int
}

// Reserved is what is kept from allocations. Cores and ReservedPorts are lists of numbers and ranges.
type Reserved struct {
	CPU           int
	Cores         string
	MemoryMB      int
	DiskMB        int
	ReservedPorts string
}

// Describe sets node's resources and host networks, and adds the host's
// attributes to it. Set node.HTTPAddr first.
func Describe(node *model.Node, config Config) error {
	if node.Attributes == nil {
		node.Attributes = map[string]string{}
	}
	node.Attributes["nomad.service_discovery"] = strconv.FormatBool(!config.NoServiceDiscovery)
	node.NodeResources = &model.NodeResources{
		MinDynamicPort: cmp.Or(config.MinDynamicPort, model.DefaultMinDynamicPort),
		MaxDynamicPort: cmp.Or(config.MaxDynamicPort, model.DefaultMaxDynamicPort),
	}
	node.ReservedResources = &model.NodeReservedResources{
		Memory:   model.NodeMemoryResources{MemoryMB: int64(config.Reserved.MemoryMB)},
		Disk:     model.NodeDiskResources{DiskMB: int64(config.Reserved.DiskMB)},
		Networks: model.NodeReservedNetworkResources{ReservedHostPorts: config.Reserved.ReservedPorts},
	}
	err := errors.Join(
		describeSystem(node),
		describeCPU(node, config, detectProcessors()),
		describeMemory(node, config),
		describeDisk(node, config),
		describeNetworks(node, config),
	)
	maps.DeleteFunc(node.Attributes, func(_, value string) bool { return value == "" })
	return err
}

func describeSystem(node *model.Node) error {
	var kernel unix.Utsname
	if err := unix.Uname(&kernel); err != nil {
		return fmt.Errorf("identifying the kernel: %w", err)
	}
	maps.Copy(node.Attributes, osAttributes())
	maps.Copy(node.Attributes, map[string]string{
		"kernel.name":                   runtime.GOOS,
		"kernel.arch":                   unix.ByteSliceToString(kernel.Machine[:]),
		"kernel.version":                unix.ByteSliceToString(kernel.Release[:]),
		"os.signals":                    strings.Join(driver.SignalNames(), ","),
		"nomad.version":                 version.Nomad,
		"nomad.revision":                version.Revision,
		"drover.version":                version.Drover,
		"plugins.secrets.nomad.version": "1.0.0",
		"plugins.secrets.vault.version": "1.0.0",
		"unique.hostname":               unix.ByteSliceToString(kernel.Nodename[:]),
		"unique.advertise.address":      node.HTTPAddr,
	})
	return nil
}

func describeMemory(node *model.Node, config Config) error {
	bytes := uint64(config.MemoryTotalMB) * mebibyte
	if bytes == 0 {
		var err error
		if bytes, err = memoryBytes(); err != nil {
			return fmt.Errorf("measuring memory (client.memory_total_mb overrides it): %w", err)
		}
	}
	node.Attributes["memory.totalbytes"] = strconv.FormatUint(bytes, 10)
	node.NodeResources.Memory.MemoryMB = int64(bytes / mebibyte)
	return nil
}

func describeDisk(node *model.Node, config Config) error {
	dir, err := filepath.Abs(config.AllocDir)
	if err != nil {
		return err
	}
	volume, bytes, err := volumeOf(dir)
	for errors.Is(err, os.ErrNotExist) && dir != "/" {
		dir = filepath.Dir(dir)
		volume, bytes, err = volumeOf(dir)
	}
	if err != nil {
		return fmt.Errorf("measuring the disk of %s: %w", dir, err)
	}
	bytes = cmp.Or(uint64(config.DiskTotalMB)*mebibyte, bytes)
	node.Attributes["unique.storage.volume"] = volume
	node.Attributes["unique.storage.bytestotal"] = strconv.FormatUint(bytes, 10)
	node.NodeResources.Disk.DiskMB = cmp.Or(int64(config.DiskFreeMB), int64(bytes/mebibyte))
	return nil
}
