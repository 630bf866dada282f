// Package op declares every operation once: its wire name, its request and
// reply types, who answers it and who may call it.
//
// Whatever can carry an operation is a Caller: a Mux of handlers in this
// process, an RPC connection, a server that forwards to its leader. The HTTP
// API and the RPC port are two thin doors to a Caller.
package op

import (
	"cmp"
	"context"
	"io"
	"iter"
	"maps"
	"reflect"
)

// Answerer says who answers an operation.
type Answerer uint8

const (
	// Reader is the leader, or any server if the request allows a stale answer. It may block.
	Reader Answerer = iota + 1
	// Leader is the leader alone. All writes go there.
	Leader
	// AnyServer is the server that is asked, whether or not there is a leader.
	AnyServer
	// Node is the client that the request's Target names.
	Node
	// Agent is the client or server that the request names, and otherwise the agent that is asked.
	Agent
)

// Decl is an operation's declaration, without its types.
type Decl struct {
	Name     string // on the wire, towards a server
	Answerer Answerer
	Access   Access
	Streams  bool

	nodeName       string
	request, reply reflect.Type
}

// NodeName is the operation's name on the wire from a server to a client.
func (d *Decl) NodeName() string { return cmp.Or(d.nodeName, d.Name) }

// NewRequest returns an empty request to decode into.
func (d *Decl) NewRequest() Request { return reflect.New(d.request.Elem()).Interface().(Request) }

// NewReply returns a pointer to an empty reply.
func (d *Decl) NewReply() any { return reflect.New(d.reply).Interface() }

// Repeatable reports whether a call whose answer was lost can be made again.
func (d *Decl) Repeatable() bool { return d.Answerer == Reader || d.Answerer == AnyServer }

// Caller carries operations to whoever answers them. Use it through Op.Call and Stream.Open.
//
// Within a process nothing is copied: a reply may point into stored state and
// must not be changed, and a request belongs to the callee until the call returns.
type Caller interface {
	// Call fills in reply, a pointer to the operation's reply type.
	Call(ctx context.Context, d *Decl, req Request, reply any) error
	// Open starts a streaming operation. Closing the stream, or ending ctx, cancels it.
	Open(ctx context.Context, d *Decl, req Request) (io.ReadWriteCloser, error)
}

// Op is an operation with one request and one reply.
type Op[Req Request, Reply any] struct{ *Decl }

// Call performs the operation through c.
func (o Op[Req, Reply]) Call(ctx context.Context, c Caller, req Req) (*Reply, error) {
	reply := new(Reply)
	if err := c.Call(ctx, o.Decl, req, reply); err != nil {
		return nil, err
	}
	return reply, nil
}

// Stream is an operation whose request is followed by a stream of bytes, most often frames.
type Stream[Req Request] struct{ *Decl }

// Open starts the operation through c.
func (s Stream[Req]) Open(ctx context.Context, c Caller, req Req) (io.ReadWriteCloser, error) {
	return c.Open(ctx, s.Decl, req)
}

// These map wire names to declarations: towards a server, and towards a client. Only package initialisation writes them.
var declared, declaredOnNode = map[string]*Decl{}, map[string]*Decl{}

// Lookup finds an operation by either of its wire names. A name may mean one thing to a server and another to a client.
func Lookup(name string, onClient bool) (*Decl, bool) {
	d := cmp.Or(declared[name], declaredOnNode[name])
	if onClient {
		d = cmp.Or(declaredOnNode[name], d)
	}
	return d, d != nil
}

// All yields every operation under its name towards a server.
func All() iter.Seq2[string, *Decl] { return maps.All(declared) }

func declare[Req Request, Reply any](d Decl) *Decl {
	d.request, d.reply = reflect.TypeFor[Req](), reflect.TypeFor[Reply]()
	if _, taken := declared[d.Name]; taken {
		panic("op: " + d.Name + " is declared twice")
	}
	if declared[d.Name] = &d; d.Answerer == Node {
		declaredOnNode[d.NodeName()] = &d
	}
	return &d
}

func read[Req Query, Reply any](name string, access Access) Op[Req, Reply] {
	return Op[Req, Reply]{declare[Req, Reply](Decl{Name: name, Answerer: Reader, Access: access})}
}

func write[Req Request, Reply any](name string, access Access) Op[Req, Reply] {
	return Op[Req, Reply]{declare[Req, Reply](Decl{Name: name, Answerer: Leader, Access: access})}
}

func local[Req Request, Reply any](name string, access Access) Op[Req, Reply] {
	return Op[Req, Reply]{declare[Req, Reply](Decl{Name: name, Answerer: AnyServer, Access: access})}
}

// onNode declares an operation of a client. It is called name on the way to a
// server, and nodeName from there to the client.
func onNode[Req NodeBound, Reply any](name, nodeName string, access Access) Op[Req, Reply] {
	return Op[Req, Reply]{declare[Req, Reply](Decl{Name: name, nodeName: nodeName, Answerer: Node, Access: access})}
}

func stream[Req Request](name string, by Answerer, access Access) Stream[Req] {
	return Stream[Req]{declare[Req, Empty](Decl{Name: name, Answerer: by, Access: access, Streams: true})}
}
