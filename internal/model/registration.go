package model

import (
	"errors"
	"slices"
)

// ServiceRegistration is one instance of a service in the servers' own catalogue.
type ServiceRegistration struct {
	ID          string
	ServiceName string
	Namespace   string
	NodeID      string
	Datacenter  string
	JobID       string
	AllocID     string
	Tags        []string
	Address     string
	Port        int

	CreateIndex uint64
	ModifyIndex uint64
}

// Key returns the name of the registration, which is unique in a cluster.
func (r *ServiceRegistration) Key() NamespacedID {
	return NamespacedID{Namespace: r.Namespace, ID: r.ID}
}

// Same reports whether two registrations differ in nothing but their indexes.
func (r *ServiceRegistration) Same(other *ServiceRegistration) bool {
	return r.Key() == other.Key() && r.ServiceName == other.ServiceName &&
		r.NodeID == other.NodeID && r.Datacenter == other.Datacenter && r.JobID == other.JobID && r.AllocID == other.AllocID &&
		r.Address == other.Address && r.Port == other.Port && slices.Equal(r.Tags, other.Tags)
}

// Validate checks a registration as a client sent it, which may be nil.
func (r *ServiceRegistration) Validate() error {
	if r == nil || r.ID == "" || r.ServiceName == "" || r.AllocID == "" {
		return errors.New("a service registration needs an ID, a service name and an allocation")
	}
	return nil
}

// NamespaceServices names the services that are registered in a namespace.
type NamespaceServices struct {
	Namespace string
	Services  []*ServiceTags
}

// ServiceTags is a service, and every tag that one of its instances has.
type ServiceTags struct {
	ServiceName string
	Tags        []string
}

// CheckMode says whether a check has a say in its allocation's health.
type CheckMode string

const (
	CheckHealthiness CheckMode = "healthiness"
	CheckReadiness   CheckMode = "readiness" // only informs
)

// CheckStatus is how a check last came out.
type CheckStatus string

const (
	CheckPending CheckStatus = "pending"
	CheckSuccess CheckStatus = "success"
	CheckFailure CheckStatus = "failure"
)

// CheckResult is the latest outcome of a check that a client runs itself.
type CheckResult struct {
	ID         string
	Check      string
	Service    string
	Group      string // the allocation's name
	Task       string `json:",omitempty"`
	Mode       CheckMode
	Status     CheckStatus
	StatusCode int `json:",omitempty"`
	Output     string
	Timestamp  int64 // in seconds
}
