package client

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

// dynamicMeta is the metadata that users lay over the agent's configuration.
type dynamicMeta struct {
	mu     sync.Mutex         // guards values and Client.node, and is held while a change is stored and announced
	values map[string]*string // replaced, never changed; nil hides a static key
}

// Node returns the node as it registers, secret included. It must not be changed.
func (c *Client) Node() *model.Node {
	c.meta.mu.Lock()
	defer c.meta.mu.Unlock()
	return withMeta(c.node, c.meta.values)
}

// changeNode has change edit a shallow copy of the node, and tells the servers of the result.
func (c *Client) changeNode(change func(*model.Node)) {
	c.meta.mu.Lock()
	defer c.meta.mu.Unlock()
	node := *c.node
	change(&node)
	c.node = &node
	c.session.SetNode(withMeta(c.node, c.meta.values))
}

func withMeta(static *model.Node, dynamic map[string]*string) *model.Node {
	if len(dynamic) == 0 {
		return static
	}
	node := *static
	node.Meta = merged(static.Meta, nil)
	for key, value := range dynamic {
		if delete(node.Meta, key); value != nil {
			node.Meta[key] = *value
		}
	}
	return &node
}

// merged returns a new map that is not nil.
func merged[V any](under, over map[string]V) map[string]V {
	all := map[string]V{}
	maps.Copy(all, under)
	maps.Copy(all, over)
	return all
}

func (c *Client) readMeta(context.Context, *op.OnNode) (*op.NodeMetaReply, error) {
	c.meta.mu.Lock()
	defer c.meta.mu.Unlock()
	return c.metaReply(c.meta.values), nil
}

func (c *Client) metaReply(dynamic map[string]*string) *op.NodeMetaReply {
	return &op.NodeMetaReply{Meta: merged(withMeta(c.node, dynamic).Meta, nil), Dynamic: merged(dynamic, nil), Static: merged(c.node.Meta, nil)}
}

func (c *Client) applyMeta(_ context.Context, req *op.NodeMetaRequest) (*op.NodeMetaReply, error) {
	if err := checkMetaKeys(req.Meta); err != nil {
		return nil, err
	}
	c.meta.mu.Lock()
	defer c.meta.mu.Unlock()
	dynamic := merged(c.meta.values, req.Meta)
	maps.DeleteFunc(dynamic, func(key string, value *string) bool {
		_, static := c.node.Meta[key]
		return value == nil && !static
	})
	if size := metaSize(dynamic); size > maxMetaSize {
		return nil, op.BadRequest("dynamic metadata would be %d bytes, and the limit is %d", size, maxMetaSize)
	}
	if err := c.store.SetNodeMeta(dynamic); err != nil {
		return nil, fmt.Errorf("storing the node's metadata: %w", err)
	}
	c.meta.values = dynamic
	c.session.SetNode(withMeta(c.node, dynamic))
	return c.metaReply(dynamic), nil
}

// maxMetaSize keeps a node's registration well within what servers accept.
const maxMetaSize = 1 << 20

func metaSize(meta map[string]*string) (size int) {
	for key, value := range meta {
		if size += len(key); value != nil {
			size += len(*value)
		}
	}
	return size
}

// checkMetaKeys refuses a key that a jobspec could not name as ${meta.<key>}.
func checkMetaKeys(meta map[string]*string) error {
	if len(meta) == 0 {
		return op.BadRequest("missing required Meta object")
	}
	for key := range meta {
		if key == "" {
			return op.BadRequest("metadata keys must not be empty")
		}
		for part := range strings.SplitSeq(key, ".") {
			if !hclsyntax.ValidIdentifier(part) {
				return op.BadRequest("%q is invalid; metadata keys must be valid dotted hcl identifiers", key)
			}
		}
	}
	return nil
}
