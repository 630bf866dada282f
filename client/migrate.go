package client

import (
	"bufio"
	"context"
	"errors"
	"fmt"

	"github.com/drover-sched/drover/client/allocdir"
	"github.com/drover-sched/drover/client/migrate"
	"github.com/drover-sched/drover/client/setup"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

// packChunk is the most that one frame of a packed disk carries.
const packChunk = 64 << 10

// succeedRemote waits for an allocation's predecessor on another node to end, and fetches its data if that migrates.
func (c *Client) succeedRemote(ctx context.Context, alloc *model.Allocation) error {
	previous, err := c.awaitStop(ctx, alloc.PreviousAllocation)
	switch {
	case !alloc.MigratesDisk():
		return nil
	case err != nil:
		return err
	case previous == nil || previous.NodeID == c.Node().ID:
		return errors.New("it has been collected")
	case previous.ClientStatus != model.ClientComplete && previous.ClientStatus != model.ClientFailed:
		return fmt.Errorf("it is %s", previous.ClientStatus)
	}
	source, err := c.migrationSource(ctx, alloc, previous)
	if err != nil {
		return err
	}

	// No task has started, so the directory holds at most what an interrupted attempt left.
	group, _ := alloc.Group()
	dir := allocdir.New(c.config.AllocDir, alloc.ID)
	err = dir.Remove()
	for _, task := range group.Tasks {
		err = errors.Join(err, setup.BuildTaskDir(dir, task))
	}
	if err == nil {
		err = source.Fetch(ctx, dir, inheritedPaths(group))
	}
	if err != nil { // a task is better off with no data than with some of it
		return errors.Join(err, dir.Remove())
	}
	return nil
}

func (c *Client) migrationSource(ctx context.Context, alloc, previous *model.Allocation) (migrate.Source, error) {
	found, err := follow(ctx, c, op.GetNode, &op.NodeRequest{NodeID: previous.NodeID}, atOnce)
	if err != nil {
		return migrate.Source{}, err
	}
	node := found.Node
	if node == nil || node.Status == model.NodeDown || node.Status == model.NodeDisconnected {
		return migrate.Source{}, fmt.Errorf("its node %s is out of reach", previous.NodeID)
	}
	listed, err := follow(ctx, c, op.WatchAllocs, &op.NodeRequest{NodeID: c.Node().ID, SecretID: c.Node().SecretID}, atOnce)
	if err != nil {
		return migrate.Source{}, err
	}
	source := migrate.Source{Node: node, AllocID: previous.ID, Token: listed.MigrateTokens[alloc.ID]}
	if c.config.NodeTLS != nil {
		source.TLS = c.config.NodeTLS()
	}
	return source, nil
}

// inheritedPaths returns the directories, within an allocation's, that pass to its successor.
func inheritedPaths(group *model.TaskGroup) []string {
	paths := []string{"alloc/data"}
	for _, task := range group.Tasks {
		paths = append(paths, task.Name+"/local")
	}
	return paths
}

func (c *Client) packDisk(_ context.Context, req *op.OnAlloc, send func([]byte) error) error {
	r, err := c.allocs.runner(req.AllocID)
	if err != nil {
		return err
	}
	group, _ := r.Wish().Alloc.Group()
	out := bufio.NewWriterSize(frameWriter(send), packChunk)
	if err := migrate.Pack(out, allocdir.New(c.config.AllocDir, req.AllocID), inheritedPaths(group)); err != nil {
		return err
	}
	return out.Flush()
}

// frameWriter sends each write as a frame.
type frameWriter func([]byte) error

func (send frameWriter) Write(data []byte) (int, error) { return len(data), send(data) }
