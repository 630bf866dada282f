package model

import "time"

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
