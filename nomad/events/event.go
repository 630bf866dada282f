// Package events turns transactions into the event stream, and hands each
// subscriber the events that it asked for. Every server does so by itself.
package events

import (
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
	"sync"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

// Event is one object, as a transaction left it. It is immutable, and subscribers share it.
type Event struct {
	Topic      op.Topic
	Type       Type
	Key        string
	Namespace  string // empty for what belongs to none
	FilterKeys []string
	Index      uint64
	Payload    Payload

	// startsLine keeps the event off the line of those before it.
	startsLine bool

	// Encoding waits for the first reader, so that it costs a write nothing.
	once    sync.Once
	encoded []byte
	err     error
}

// Payload has one object set.
type Payload struct {
	Job        *model.Job                 `json:",omitempty"`
	Deleted    bool                       `json:",omitempty"` // of a job
	Evaluation *model.Evaluation          `json:",omitempty"`
	Deployment *model.Deployment          `json:",omitempty"`
	Allocation *allocation                `json:",omitempty"`
	Service    *model.ServiceRegistration `json:",omitempty"`
	Volume     *model.HostVolume          `json:",omitempty"`
	Node       *model.Node                `json:",omitempty"`
	NodePool   *model.NodePool            `json:",omitempty"`
	ACLToken   *token                     `json:",omitempty"`
	ACLPolicy  *policy                    `json:",omitempty"`
	ACLRole    *model.ACLRole             `json:",omitempty"`

	AuthMethod     *model.ACLAuthMethod  `json:",omitempty"`
	ACLBindingRule *model.ACLBindingRule `json:",omitempty"`
}

// allocation is shown without its job.
type allocation model.Allocation

func (a *allocation) MarshalJSON() ([]byte, error) {
	shown := *(*model.Allocation)(a).WithOlderResources()
	shown.Job = nil
	return json.Marshal(&shown)
}

func (e *Event) encode() ([]byte, error) {
	e.once.Do(func() { e.encoded, e.err = json.Marshal(e) })
	return e.encoded, e.err
}

// Heartbeat is the line that says that a stream is idle and alive.
const Heartbeat = "{}"

// lineSize is where a line is broken, well below the largest frame that RPC carries.
const lineSize = 4 << 20

// Lines yields events as lines of JSON, in order. The events of a line have one index. An error is yielded last.
func Lines(events []*Event) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		var parts [][]byte
		size := 0
		for i, e := range events {
			part, err := e.encode()
			if err != nil {
				yield(nil, fmt.Errorf("encoding the event of %s %q: %w", e.Topic, e.Key, err))
				return
			}
			parts, size = append(parts, part), size+len(part)
			if next := i + 1; next < len(events) && size < lineSize && events[next].Index == e.Index && !events[next].startsLine {
				continue
			}
			if !yield(fmt.Appendf(nil, `{"Events":[%s],"Index":%d}`, bytes.Join(parts, []byte(",")), e.Index), nil) {
				return
			}
			parts, size = parts[:0], 0
		}
	}
}
