package check

import (
	"fmt"
	"os"

	"github.com/drover-sched/drover/internal/nomadstate"
)

func readSnapshot(path string) (Cluster, error) {
	file, err := os.Open(path)
	if err != nil {
		return Cluster{}, fmt.Errorf("Error opening snapshot file: %w", err)
	}
	defer file.Close()
	state, _, err := nomadstate.ReadArchive(file)
	if err != nil {
		return Cluster{}, fmt.Errorf("Error reading snapshot: %w", err)
	}
	c := Cluster{Source: path, Jobs: state.Jobs, Allocs: state.Allocs, Nodes: state.Nodes, Obstacles: state.Obstacles()}
	for _, volume := range state.HostVolumes {
		c.HostVolumes = append(c.HostVolumes, volume.Stub())
	}
	return c, nil
}
