package nomadstate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/drover-sched/drover/internal/acl"
	"github.com/drover-sched/drover/internal/keywrap"
	"github.com/drover-sched/drover/internal/model"
)

// Kind is the kind of object that an Obstacle is.
type Kind string

const (
	KindKeyring    Kind = "keyring"
	KindRootKey    Kind = "root key"
	KindJob        Kind = "job"
	KindNamespace  Kind = "namespace"
	KindCSIVolume  Kind = "CSI volume"
	KindACLPolicy  Kind = "ACL policy"
	KindAuthMethod Kind = "auth method"
	KindRecordType Kind = "record type"
)

// Obstacle is an object in use that Drover's servers cannot honour.
type Obstacle struct {
	Kind      Kind
	Namespace string `json:",omitempty"`
	Name      string `json:",omitempty"`
	Reason    string
}

func (o Obstacle) String() string {
	switch {
	case o.Name == "":
		return fmt.Sprintf("%s: %s", o.Kind, o.Reason)
	case o.Namespace == "":
		return fmt.Sprintf("%s %q: %s", o.Kind, o.Name, o.Reason)
	}
	return fmt.Sprintf("%s %q in namespace %q: %s", o.Kind, o.Name, o.Namespace, o.Reason)
}

// Obstacles is the error that refuses a state.
type Obstacles []Obstacle

func (all Obstacles) Error() string {
	const shown = 100
	var text strings.Builder
	text.WriteString("Drover's servers cannot honour:")
	for _, o := range all[:min(len(all), shown)] {
		text.WriteString("\n  * " + o.String())
	}
	if len(all) > shown {
		fmt.Fprintf(&text, "\n  * and %d more", len(all)-shown)
	}
	return text.String()
}

func (all *Obstacles) add(kind Kind, namespace, name, format string, args ...any) {
	*all = append(*all, Obstacle{Kind: kind, Namespace: namespace, Name: name, Reason: fmt.Sprintf(format, args...)})
}

// Obstacles returns all for which a restore refuses the state. What has ended is no obstacle, and is kept as history.
func (s *State) Obstacles() Obstacles {
	found := slices.Concat(s.keyObstacles(), s.jobObstacles())
	for _, namespace := range s.Namespaces {
		for _, problem := range model.ProblemsOf(namespace.Validate()) {
			found.add(KindNamespace, "", namespace.Name, "%s", problem)
		}
	}
	for _, volume := range s.CSIVolumes {
		found.add(KindCSIVolume, volume.Namespace, volume.ID, "Drover does not support CSI")
	}
	for _, policy := range s.ACLPolicies {
		if _, err := acl.ParseStored(policy.Rules); err != nil {
			found.add(KindACLPolicy, "", policy.Name, "%v", err)
		}
	}
	for _, method := range s.ACLAuthMethods {
		if method.Type != model.JWTAuth {
			found.add(KindAuthMethod, "", method.Name, "Drover cannot log users in with a method of type %s", method.Type)
		}
	}
	for _, code := range slices.Sorted(maps.Keys(s.Unknown)) {
		found.add(KindRecordType, "", fmt.Sprint(code), "Nomad 1.11 Community Edition has no such type, and the snapshot has %d of it", s.Unknown[code])
	}
	return found
}

// MayRun reports whether a job's current version can get allocations, or children, without being submitted again.
func MayRun(job *model.Job) bool {
	return !job.Stop && (job.Status != model.JobDead || !job.Type.RunsToCompletion() || job.IsParent())
}

func (s *State) jobObstacles() (found Obstacles) {
	seen := map[*model.Job]bool{}
	check := func(job *model.Job, subject string) {
		if lacking := job.Unsupported(); len(lacking) > 0 {
			found.add(KindJob, job.Namespace, job.ID, "%s uses %s", subject, strings.Join(lacking, "; "))
		}
		seen[job] = true
	}
	for _, job := range s.Jobs {
		if MayRun(job) {
			check(job, "it")
		}
	}
	for _, alloc := range s.Allocs {
		if alloc.Terminal() {
			continue
		}
		if !seen[alloc.Job] {
			check(alloc.Job, fmt.Sprintf("allocation %s runs version %d, which", alloc.ID, alloc.Job.Version))
		}
		if _, ok := alloc.Group(); !ok {
			found.add(KindJob, alloc.Namespace, alloc.JobID, "it lacks group %q, of allocation %s", alloc.TaskGroup, alloc.ID)
		}
	}
	return found
}

// keyObstacles finds the keys that are needed and cannot be used. An import leaves the others that cannot be used behind.
func (s *State) keyObstacles() (found Obstacles) {
	need := map[string]string{}
	for _, node := range s.Nodes {
		if node.Status != model.NodeDown {
			need[node.IdentitySigningKeyID] = "signed the identity of node " + node.Name
		}
	}
	for _, alloc := range s.Allocs {
		if !alloc.ClientStatus.Terminal() && need[alloc.SigningKeyID] == "" {
			need[alloc.SigningKeyID] = "signed the identities of allocation " + alloc.ID
		}
	}
	keys := map[string]*model.RootKey{}
	for _, meta := range s.OlderRootKeys {
		keys[meta.KeyID] = &model.RootKey{RootKeyMeta: *meta}
	}
	active := 0
	for _, key := range s.RootKeys {
		keys[key.KeyID] = key
	}
	for _, variable := range s.Variables {
		need[variable.KeyID] = fmt.Sprintf("encrypts variable %q in namespace %q", variable.Path, variable.Namespace)
	}
	for _, key := range s.RootKeys {
		if key.State == model.KeyActive {
			need[key.KeyID] = "is the active key"
			active++
		}
	}
	if active == 0 {
		found.add(KindKeyring, "", "", "the snapshot has no active root key")
	}
	for _, id := range slices.Sorted(maps.Keys(keys)) {
		if _, _, err := keywrap.Unwrap(keys[id]); err != nil && need[id] != "" {
			found.add(KindRootKey, "", id, "it %s, and is not usable: %v", need[id], err)
		}
	}
	// A key that an operator has removed has revoked its identities already, but a variable needs its own.
	for _, variable := range s.Variables {
		if keys[variable.KeyID] == nil {
			found.add(KindRootKey, "", variable.KeyID, "it %s, and is not in the snapshot", need[variable.KeyID])
			keys[variable.KeyID] = &model.RootKey{} // to name it once
		}
	}
	return found
}
