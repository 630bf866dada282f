package op

import (
	"time"

	"github.com/drover-sched/drover/internal/model"
)

// The identities of tasks.
var (
	SignIdentities = read[*SignRequest, SignReply]("Alloc.SignIdentities", nodeItself)
	GetOIDCConfig  = local[*QueryOptions, OIDCConfigReply]("Keyring.GetConfig", anyone)
)

// SignRequest asks for identities of a node's own tasks. With MinQueryIndex, it waits for their allocations to be known.
type SignRequest struct {
	QueryOptions
	Identities []*TaskIdentity
}

// TaskIdentity names one identity of one task. Replies repeat it whole: it is the client's key.
type TaskIdentity struct {
	AllocID                        string
	IdentityName                   string
	WorkloadIdentifier             string // the task, or the service
	WorkloadType                   WorkloadType
	InterpolatedWorkloadIdentifier string
}

// WorkloadType says whether an identity is a task's or a service's.
type WorkloadType int

const (
	WorkloadTask WorkloadType = iota
	WorkloadService
)

type SignReply struct {
	QueryMeta
	SignedIdentities []*SignedIdentity
	Rejections       []*RejectedIdentity
}

type SignedIdentity struct {
	TaskIdentity
	JWT        model.Credential
	Expiration time.Time // zero for never
}

type RejectedIdentity struct {
	TaskIdentity
	Reason string
}

// OIDCConfigReply has no document unless the servers have an issuer.
type OIDCConfigReply struct {
	QueryMeta
	OIDCDiscovery *OIDCDiscovery
}

// OIDCDiscovery tells a third party how to verify identities.
type OIDCDiscovery struct {
	Issuer        string   `json:"issuer"`
	JWKS          string   `json:"jwks_uri"`
	IDTokenAlgs   []string `json:"id_token_signing_alg_values_supported"`
	ResponseTypes []string `json:"response_types_supported"`
	Subjects      []string `json:"subject_types_supported"`
}
