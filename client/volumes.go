package client

import (
	"github.com/drover-sched/drover/client/hostvolume"
	"github.com/drover-sched/drover/internal/model"
)

// restoreVolumes gives the node its dynamic volumes before it first registers, so that none seems lost.
func (c *Client) restoreVolumes() (err error) {
	c.volumes, err = hostvolume.Restore(hostvolume.Config{
		Static: c.node.HostVolumes, Dir: c.config.VolumesDir, Store: c.store, Logger: c.config.Logger,
		Announce: func(offer hostvolume.Offer) { c.changeNode(func(node *model.Node) { node.HostVolumes = offer }) },
	})
	if err != nil {
		return err
	}
	c.node.HostVolumes = c.volumes.Offer()
	c.node.Attributes = merged(c.node.Attributes, map[string]string{model.VolumePluginAttribute(model.MkdirPlugin): hostvolume.MkdirVersion})
	c.volumes.Handle(&c.mux)
	return nil
}
