package op

import "io"

// StreamEvents follows changes of the state. Each payload is one line of JSON, without its newline.
// What a caller needs depends on the topic, so the handler judges each event.
var StreamEvents = stream[*EventStreamRequest]("Event.Stream", AnyServer, known)

// Topic is the kind of object that an event is about.
type Topic string

const (
	AllTopics Topic = "*"

	TopicJob            Topic = "Job"
	TopicEvaluation     Topic = "Evaluation"
	TopicDeployment     Topic = "Deployment"
	TopicAllocation     Topic = "Allocation"
	TopicService        Topic = "Service"
	TopicHostVolume     Topic = "HostVolume"
	TopicCSIVolume      Topic = "CSIVolume"
	TopicCSIPlugin      Topic = "CSIPlugin"
	TopicNode           Topic = "Node"
	TopicNodePool       Topic = "NodePool"
	TopicACLToken       Topic = "ACLToken"
	TopicACLPolicy      Topic = "ACLPolicy"
	TopicACLRole        Topic = "ACLRole"
	TopicACLAuthMethod  Topic = "ACLAuthMethod"
	TopicACLBindingRule Topic = "ACLBindingRule"
)

// AllKeys, among a topic's keys, asks for all its events.
const AllKeys = "*"

// EventStreamRequest asks for the events whose key, or one of whose filter keys, is listed under their topic.
type EventStreamRequest struct {
	QueryOptions
	Topics map[Topic][]string
	// Index is the first that is wanted, as far as the server still has it.
	Index uint64
}

// eventPayload is where a frame of the event stream has its payload.
type eventPayload struct{ Data []byte }

// WriteEventFrame is WriteFrame for StreamEvents.
func WriteEventFrame(w io.Writer, line []byte) error {
	return writeValue(w, frame{Event: &eventPayload{Data: line}})
}
