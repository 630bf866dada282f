package op

import (
	"time"

	"github.com/drover-sched/drover/internal/model"
)

// What an operator policy may grant on the keyring.
const (
	CapKeyringRead   Capability = "keyring-read"
	CapKeyringRotate Capability = "keyring-rotate"
	CapKeyringDelete Capability = "keyring-delete"
)

// Root keys, and the identities that they give nodes.
var (
	ListRootKeys   = read[*QueryOptions, RootKeysReply]("Keyring.List", Access{Scope: ScopeOperator, Needs: CapKeyringRead})
	ListPublicKeys = read[*QueryOptions, PublicKeysReply]("Keyring.ListPublic", anyone)
	RotateRootKey  = write[*RotateKeyRequest, RotateKeyReply]("Keyring.Rotate", Access{Scope: ScopeOperator, Needs: CapKeyringRotate})
	DeleteRootKey  = write[*DeleteKeyRequest, WriteMeta]("Keyring.Delete", Access{Scope: ScopeOperator, Needs: CapKeyringDelete})

	GetNodeIdentity   = onNode[*OnNode, NodeIdentityReply]("NodeIdentity.Get", "NodeIdentity.Get", nodeRead)
	RenewNodeIdentity = onNode[*OnNode, Empty]("NodeIdentity.Renew", "NodeIdentity.Renew", nodeWrite)
)

type RootKeysReply struct {
	QueryMeta
	Keys []*model.RootKeyMeta
}

type PublicKeysReply struct {
	QueryMeta
	PublicKeys        []*model.PublicKey
	RotationThreshold time.Duration
}

// RotateKeyRequest makes a new key: active at once, or from PublishTime (Unix nanoseconds) if that is set.
type RotateKeyRequest struct {
	WriteRequest
	Algorithm   string
	Full        bool // encrypt all variables again
	PublishTime int64
}

type RotateKeyReply struct {
	WriteMeta
	Key *model.RootKeyMeta
}

type DeleteKeyRequest struct {
	WriteRequest
	KeyID string
	Force bool
}

type NodeIdentityReply struct {
	Claims model.FreeForm
}
