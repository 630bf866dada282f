package model

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"iter"
	"strings"
	"time"
)

// ServiceProvider is the catalogue in which a service is registered.
type ServiceProvider string

const (
	ProviderConsul ServiceProvider = "consul"
	ProviderNomad  ServiceProvider = "nomad"
)

// Service is an address of a group or a task that others can look up.
type Service struct {
	Name              string
	TaskName          string
	PortLabel         string
	AddressMode       string
	Address           string
	EnableTagOverride bool
	Tags              []string
	CanaryTags        []string
	Checks            []*ServiceCheck
	Connect           *ConsulConnect
	Meta              map[string]string
	CanaryMeta        map[string]string
	Weights           *ServiceWeights
	TaggedAddresses   map[string]string
	Namespace         string
	OnUpdate          string
	Provider          ServiceProvider
	Cluster           string
	Identity          *WorkloadIdentity
	Kind              string
}

// ServiceWeights weigh an instance in Consul's DNS answers.
type ServiceWeights struct {
	Passing int
	Warning int
}

// ServiceCheck tests a service's health.
type ServiceCheck struct {
	Name                   string
	Type                   string
	Command                string
	Args                   []string
	Path                   string
	Protocol               string
	PortLabel              string
	Expose                 bool
	AddressMode            string
	Interval               time.Duration
	Timeout                time.Duration
	InitialStatus          string
	Notes                  string
	TLSServerName          string
	TLSSkipVerify          bool
	Method                 string
	Header                 map[string][]string
	CheckRestart           *CheckRestart
	GRPCService            string
	GRPCUseTLS             bool
	TaskName               string
	SuccessBeforePassing   int
	FailuresBeforeCritical int
	FailuresBeforeWarning  int
	Body                   string
	OnUpdate               string
}

// CheckRestart restarts a task whose check keeps failing.
type CheckRestart struct {
	Limit          int
	Grace          time.Duration
	IgnoreWarnings bool
}

// Consul selects the Consul cluster, namespace and partition of a group or a task.
type Consul struct {
	Namespace string
	Cluster   string
	Partition string
}

// ConsulConnect joins a service to Consul's mesh. Registration refuses it, so
// its parts are kept only as documents.
type ConsulConnect struct {
	Native         bool
	SidecarService FreeForm
	SidecarTask    FreeForm
	Gateway        FreeForm
}

// isGateway reports whether the service is a Connect gateway, whose task Nomad's servers supply.
func (s *Service) isGateway() bool { return s.Connect != nil && s.Connect.Gateway != nil }

// What a check does.
const (
	CheckHTTP   = "http"
	CheckTCP    = "tcp"
	CheckGRPC   = "grpc"
	CheckScript = "script"
)

// Where the address of a service or a check comes from.
const (
	AddressAuto      = "auto"
	AddressHost      = "host"
	AddressDriver    = "driver"
	AddressAlloc     = "alloc"
	AddressAllocIPv6 = "alloc_ipv6"
)

// What a deployment asks of a check.
const (
	OnUpdateRequireHealthy = "require_healthy"
	OnUpdateIgnoreWarnings = "ignore_warnings"
	OnUpdateIgnore         = "ignore"
)

// Kind returns the check's type, which a job may write in any case.
func (c *ServiceCheck) Kind() string { return strings.ToLower(c.Type) }

// Mode says whether the check has a say in its allocation's health.
func (c *ServiceCheck) Mode() CheckMode {
	if c.OnUpdate == OnUpdateIgnore {
		return CheckReadiness
	}
	return CheckHealthiness
}

// AllocCheck is one of an allocation's checks, as its job has it.
type AllocCheck struct {
	*ServiceCheck
	// ID changes with whatever could change the check's outcome, and with nothing else.
	ID      string
	Service *Service
	// Owner is the task that declares the service, or "" for the group.
	Owner string
}

// ServicesByOwner yields each of the group's services, with the name of the task that declares it, or "".
func (g *TaskGroup) ServicesByOwner() iter.Seq2[string, *Service] {
	return func(yield func(string, *Service) bool) {
		for _, owner := range append([]*Task{{Services: g.Services}}, g.Tasks...) {
			for _, service := range owner.Services {
				if !yield(owner.Name, service) {
					return
				}
			}
		}
	}
}

// Checks returns the checks of the allocation's services. Its job must have its group.
func (a *Allocation) Checks() []AllocCheck {
	group, _ := a.Group()
	var checks []AllocCheck
	for owner, service := range group.ServicesByOwner() {
		for _, check := range service.Checks {
			probe := *check
			probe.CheckRestart = nil
			sum := sha256.Sum256(fmt.Appendf(nil, "%q %#v", []string{a.ID, owner, service.Name, service.PortLabel, service.Address}, probe))
			checks = append(checks, AllocCheck{ServiceCheck: check, ID: hex.EncodeToString(sum[:16]), Service: service, Owner: owner})
		}
	}
	return checks
}
