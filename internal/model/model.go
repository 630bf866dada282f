// Package model holds the objects that Drover stores and exchanges: jobs,
// allocations, nodes, evaluations and the rest, a file per concept.
//
// The types have the field names and shapes of Nomad's wire protocol, and one
// definition serves RPC, storage and HTTP JSON. Renaming a field therefore
// breaks stored data and other programs.
//
// An object that has been stored or sent is immutable, and may be shared by
// pointer. To change one, copy the parts that change (see package deep).
package model

// DefaultNamespace always exists, and stands in for a namespace left empty.
const DefaultNamespace = "default"

// NamespacedID names a job.
type NamespacedID struct {
	Namespace string
	ID        string
}

// FreeForm is a document whose schema belongs to someone else, such as a
// driver's config. Values are strings, numbers, booleans, lists and maps.
type FreeForm = map[string]any

// Credential is a secret. It encodes to msgpack as it is, and is blank in JSON
// and hidden in logs.
type Credential string

// MarshalJSON leaves the secret out.
func (Credential) MarshalJSON() ([]byte, error) { return []byte(`""`), nil }

func (Credential) String() string { return "<redacted>" }

// GoString hides the secret from the %#v verb too.
func (c Credential) GoString() string { return c.String() }

// sparse, when embedded, leaves a struct's zero fields out of its msgpack form.
type sparse struct {
	_struct struct{} `codec:",omitempty"`
}

// isTrue reads an optional flag.
func isTrue(flag *bool) bool { return flag != nil && *flag }
