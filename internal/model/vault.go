package model

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

const (
	// SecretsFromNomad and SecretsFromVault are the providers of secret blocks that need no plugin.
	SecretsFromNomad = "nomad"
	SecretsFromVault = "vault"

	// VaultEngineKV2 is the engine of a secret block that reads from a version 2 key-value store.
	VaultEngineKV2 = "kv_v2"

	vaultIdentityPrefix = "vault_"
)

// IdentityName names the identity with which the task logs in.
func (v *Vault) IdentityName() string { return vaultIdentityPrefix + v.Cluster }

// VaultAttribute names what a node reports about one of its Vault clusters.
func VaultAttribute(cluster, fact string) string { return clusterAttribute("vault", cluster, fact) }

// VaultCluster is what a server knows of a Vault that it has enabled.
type VaultCluster struct {
	// DefaultIdentity, if set, is for the tasks that have none for this Vault.
	DefaultIdentity *WorkloadIdentity
	// ExtraClaims go into each identity for this Vault, with their ${…} filled in.
	ExtraClaims map[string]string
}

// AddVaultIdentities gives each task of a normalized job the identity that its vault block needs.
// It refuses a Vault that is not among the clusters.
func (j *Job) AddVaultIdentities(clusters map[string]VaultCluster) (warnings []string, _ error) {
	var problems Problems
	for _, group := range j.TaskGroups {
		for _, task := range group.Tasks {
			if task.Vault == nil {
				continue
			}
			name := task.Vault.IdentityName()
			switch cluster, enabled := clusters[task.Vault.Cluster]; {
			case !enabled:
				problems.add("Vault %q not enabled but used in the job", task.Vault.Cluster)
			case slices.ContainsFunc(task.Identities, func(id *WorkloadIdentity) bool { return id.Name == name }):
			case cluster.DefaultIdentity == nil:
				warnings = append(warnings, "Task "+task.Name+" cannot log in to Vault: it has no identity named "+name+
					", and the server's vault block has no default_identity")
			default:
				identity := *cluster.DefaultIdentity
				identity.Name, identity.Audience = name, slices.Clone(identity.Audience)
				task.Identities = append(task.Identities, &identity)
				group.addImpliedConstraints()
			}
		}
	}
	return warnings, slices.Compact(problems).Err()
}

// ClaimsFor returns the ExtraClaims of a task that has a vault block. The node may be nil.
func (c VaultCluster) ClaimsFor(alloc *Allocation, task *Task, node *Node) map[string]string {
	if node == nil {
		node = &Node{ID: alloc.NodeID}
	}
	job := alloc.Job
	jobID := cmp.Or(job.ParentID, job.ID)
	fill := strings.NewReplacer(
		"${job.region}", job.Region, "${job.namespace}", job.Namespace, "${job.id}", jobID, "${job.node_pool}", job.NodePool,
		"${group.name}", alloc.TaskGroup, "${alloc.id}", alloc.ID, "${task.name}", task.Name,
		"${node.id}", node.ID, "${node.datacenter}", node.Datacenter, "${node.pool}", node.NodePool, "${node.class}", node.NodeClass,
		"${vault.cluster}", task.Vault.Cluster, "${vault.namespace}", task.Vault.Namespace, "${vault.role}", task.Vault.Role,
	)
	claims := maps.Clone(c.ExtraClaims)
	for name, value := range claims {
		claims[name] = fill.Replace(value)
	}
	return claims
}

func (v *Vault) validate() Problems {
	problems := validateTokenChange(v.ChangeMode, v.ChangeSignal)
	problems.addIf(!blockName().MatchString(v.IdentityName()), "invalid cluster name %q: use letters, digits, - and _", v.Cluster)
	problems.addIf(strings.ContainsFunc(v.Namespace, func(r rune) bool { return r <= ' ' || r == 0x7f }), "invalid namespace %q", v.Namespace)
	return problems
}

func (s *Secret) validate(task *Task) (problems Problems) {
	problems.addIf(!blockName().MatchString(s.Name) || strings.Contains(s.Name, "-"), "secret name must match regex ^[a-zA-Z0-9_]{1,128}$")
	problems.addIf(oneOf(s.Provider, SecretsFromNomad, SecretsFromVault) && len(s.Env) > 0, "%s provider cannot use the env block", s.Provider)
	if s.Provider != SecretsFromVault {
		return problems
	}
	problems.addIf(task.Vault == nil, `it has provider "vault" but no vault block`)
	for _, key := range slices.Sorted(maps.Keys(s.Config)) {
		engine, _ := s.Config[key].(string)
		problems.addIf(key != "engine", "config has %q, but the vault provider takes only an engine", key)
		problems.addIf(key == "engine" && !oneOf(engine, "kv", "kv_v1", VaultEngineKV2), "engine must be kv or kv_v2")
	}
	return problems
}

// vaultWarnings finds the identities for Vault that nothing logs in with.
func (t *Task) vaultWarnings() (warnings Problems) {
	for _, id := range t.Identities {
		warnings.addIf(t.Vault == nil && strings.HasPrefix(id.Name, vaultIdentityPrefix), "it has an identity called %s but no vault block", id.Name)
	}
	return warnings
}
