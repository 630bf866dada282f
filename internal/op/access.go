package op

// Access says who may call an operation.
//
// Servers enforce ScopeNodeItself and ScopeServerItself always. The other scopes describe what an ACL
// token needs, and admit everyone while ACLs are off.
type Access struct {
	Scope Scope
	Needs Capability
}

// Scope is the part of an ACL policy that governs an operation.
type Scope uint8

const (
	ScopeAnyone       Scope = iota + 1
	ScopeNodeItself         // a client, by its identity or its secret
	ScopeServerItself       // another server, by its certificate if names are verified
	ScopeNamespace
	ScopeNode
	ScopeNodePool
	ScopeAgent
	ScopeOperator
	ScopeManagement
)

// Capability is what a policy must grant within a scope.
type Capability string

const (
	CapRead  Capability = "read"
	CapWrite Capability = "write"

	CapListJobs       Capability = "list-jobs"
	CapReadJob        Capability = "read-job"
	CapSubmitJob      Capability = "submit-job"
	CapDispatchJob    Capability = "dispatch-job"
	CapScaleJob       Capability = "scale-job"
	CapReadLogs       Capability = "read-logs"
	CapReadFS         Capability = "read-fs"
	CapAllocExec      Capability = "alloc-exec"
	CapAllocLifecycle Capability = "alloc-lifecycle"
)

var (
	anyone        = Access{Scope: ScopeAnyone}
	nodeItself    = Access{Scope: ScopeNodeItself}
	serverItself  = Access{Scope: ScopeServerItself}
	management    = Access{Scope: ScopeManagement}
	operatorRead  = Access{Scope: ScopeOperator, Needs: CapRead}
	operatorWrite = Access{Scope: ScopeOperator, Needs: CapWrite}
	nodeRead      = Access{Scope: ScopeNode, Needs: CapRead}
	nodeWrite     = Access{Scope: ScopeNode, Needs: CapWrite}
)

func inNamespace(needs Capability) Access { return Access{Scope: ScopeNamespace, Needs: needs} }
