package model

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"sync"
)

// maxDescription bounds the description of a namespace or a node pool, in bytes.
const maxDescription = 256

var namespaceName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-zA-Z0-9-]{1,128}$`) })

// Namespace keeps one team's jobs and variables apart from another's.
type Namespace struct {
	Name         string
	Description  string
	Capabilities *NamespaceCapabilities
	Meta         map[string]string

	// These four belong to Nomad Enterprise, and are here to be refused.

	Quota                 string
	NodePoolConfiguration *NamespaceChoice
	VaultConfiguration    *NamespaceChoice
	ConsulConfiguration   *NamespaceChoice

	Hash        []byte
	CreateIndex uint64
	ModifyIndex uint64
}

// NamespaceCapabilities limits what jobs may use. An empty Enabled list allows all that is not disabled.
type NamespaceCapabilities struct {
	EnabledTaskDrivers   []string
	DisabledTaskDrivers  []string
	EnabledNetworkModes  []string
	DisabledNetworkModes []string
}

// NamespaceChoice confines a namespace to some node pools, or some Vault or Consul clusters.
type NamespaceChoice struct {
	Default string
	Allowed []string
	Denied  []string
}

// Digest returns what the namespace's Hash is to be.
func (n *Namespace) Digest() []byte {
	return digest(n.Name, n.Description, fmt.Sprintf("%q %q", cmp.Or(n.Capabilities, &NamespaceCapabilities{}), n.Meta))
}

// Validate returns the namespace's Problems.
func (n *Namespace) Validate() error {
	const enterprise = "%s belongs to Nomad Enterprise, and Drover does not support it"
	var p Problems
	p.addIf(!namespaceName().MatchString(n.Name), "invalid name %q. Must match regex %s", n.Name, namespaceName())
	p.addIf(len(n.Description) > maxDescription, "description longer than %d", maxDescription)
	p.addIf(n.Quota != "", enterprise, "quota")
	p.addIf(n.NodePoolConfiguration != nil, enterprise, "node pool configuration")
	p.addIf(n.VaultConfiguration != nil, enterprise, "vault configuration")
	p.addIf(n.ConsulConfiguration != nil, enterprise, "consul configuration")
	return p.Err()
}

// Admit returns, as Problems, what a job uses that the namespace does not allow.
func (n *Namespace) Admit(job *Job) error {
	c := n.Capabilities
	if c == nil {
		return nil
	}
	var p Problems
	check := func(what, name string, enabled, disabled []string) {
		refused := slices.Contains(disabled, name) || len(enabled) > 0 && !slices.Contains(enabled, name)
		p.addIf(refused, "used %s %q is not allowed in namespace %q", what, name, n.Name)
	}
	for _, group := range job.TaskGroups {
		for _, network := range group.Networks {
			check("group network mode", cmp.Or(network.Mode, "host"), c.EnabledNetworkModes, c.DisabledNetworkModes)
		}
		for _, task := range group.Tasks {
			check("task driver", task.Driver, c.EnabledTaskDrivers, c.DisabledTaskDrivers)
		}
	}
	slices.Sort(p)
	return slices.Compact(p).Err()
}
