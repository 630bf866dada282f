package agent

import (
	"github.com/drover-sched/drover/command/agent/config"
	"github.com/drover-sched/drover/internal/model"
)

// staticVolumes describes the host_volume blocks. Of two with one name the later counts.
func staticVolumes(blocks []config.HostVolume) map[string]*model.HostVolumeInfo {
	if len(blocks) == 0 {
		return nil
	}
	volumes := map[string]*model.HostVolumeInfo{}
	for _, block := range blocks {
		volumes[block.Name] = &model.HostVolumeInfo{Name: block.Name, Path: block.Path, ReadOnly: block.ReadOnly}
	}
	return volumes
}
