package op

import (
	"net/http"
	"strings"
	"time"

	"github.com/drover-sched/drover/internal/model"
)

// AllNamespaces, as a list's namespace, asks for every one.
const AllNamespaces = "*"

// MaxQueryTime is the default and the longest wait of a blocking query.
const MaxQueryTime = 5 * time.Minute

// MaxRequestSize bounds an HTTP or RPC request, snapshots and streams apart.
const MaxRequestSize = 32 << 20

// Request is a pointer to a struct that embeds QueryOptions or WriteRequest.
type Request interface{ Head() *Envelope }

// Query is a Request that embeds QueryOptions.
type Query interface {
	Request
	Options() *QueryOptions
}

// Write is a Request that embeds WriteRequest.
type Write interface {
	Request
	Writing() *WriteRequest
}

// NodeBound is a Request that a client answers.
type NodeBound interface {
	Request
	Target() Target
}

// Target names a client: directly, or by one of its allocations.
type Target struct {
	NodeID  string
	AllocID string
}

// Envelope is the part that all requests have.
type Envelope struct {
	Region    string
	Namespace string // a server reads an empty one as the default
	AuthToken model.Credential
	Forwarded bool // by another server
}

// TokenOf returns the AuthToken that an HTTP request carries, or "".
func TokenOf(h http.Header) model.Credential {
	if token := strings.TrimSpace(h.Get("X-Nomad-Token")); token != "" {
		return model.Credential(token)
	}
	if scheme, token, _ := strings.Cut(h.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return model.Credential(strings.TrimSpace(token))
	}
	return ""
}

// Head returns the envelope.
func (e *Envelope) Head() *Envelope { return e }

// WriteRequest is embedded in the requests that change something.
type WriteRequest struct {
	Envelope
	IdempotencyToken string
}

// Writing returns the options of the write.
func (w *WriteRequest) Writing() *WriteRequest { return w }

// QueryOptions is embedded in the requests that read.
type QueryOptions struct {
	Envelope

	// MinQueryIndex, if above 0, holds the answer until its index is greater, or for MaxQueryTime.
	MinQueryIndex uint64
	MaxQueryTime  time.Duration
	AllowStale    bool

	Prefix    string
	Filter    string
	PerPage   int32
	NextToken string
	Reverse   bool
}

// Options returns the options.
func (q *QueryOptions) Options() *QueryOptions { return q }

// Wait returns how long the query may be held, before jitter. It is 0 if the query does not block.
func (q *QueryOptions) Wait() time.Duration {
	switch {
	case q.MinQueryIndex == 0:
		return 0
	case q.MaxQueryTime <= 0:
		return MaxQueryTime
	}
	return min(q.MaxQueryTime, MaxQueryTime)
}

// QueryMeta is embedded in the replies to reads.
type QueryMeta struct {
	Index       uint64
	LastContact time.Duration
	KnownLeader bool
	NextToken   string
}

// Queried is a reply that embeds QueryMeta.
type Queried interface{ Queried() *QueryMeta }

// Queried returns the metadata.
func (m *QueryMeta) Queried() *QueryMeta { return m }

// WriteMeta is embedded in the replies to writes.
type WriteMeta struct {
	Index uint64
}

// Written is a reply that embeds WriteMeta.
type Written interface{ Written() *WriteMeta }

// Written returns the metadata.
func (m *WriteMeta) Written() *WriteMeta { return m }

// Empty is the reply of an operation that has nothing to say.
type Empty struct{}
