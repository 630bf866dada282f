package op

// A node's metadata, as its client has it.
var (
	ReadNodeMeta  = onNode[*OnNode, NodeMetaReply]("NodeMeta.Read", "NodeMeta.Read", nodeRead)
	ApplyNodeMeta = onNode[*NodeMetaRequest, NodeMetaReply]("NodeMeta.Apply", "NodeMeta.Apply", nodeWrite)
)

type NodeMetaRequest struct {
	OnNode
	Meta map[string]*string // nil unsets a key
}

type NodeMetaReply struct {
	Meta    map[string]string  // what the node registers with
	Dynamic map[string]*string // nil hides a static key
	Static  map[string]string  // from the agent's configuration
}
