package acl

import (
	"slices"
	"strings"
)

// The words that a block's policy may be. A block takes those that its vocabulary lists, and always deny.
const (
	deny  = "deny"
	list  = "list"
	read  = "read"
	scale = "scale"
	write = "write"
)

// vocabulary is what one kind of block may say. Lists are words with spaces between, and so cost nothing at start-up.
type vocabulary struct {
	block string
	// levels gives the capabilities that each value of the block's policy stands for.
	levels []level
	// byName are the other capabilities that the block can grant.
	byName string
	// label holds the characters, beside letters and digits, that the block's label may have. Empty is any.
	label string
}

type level struct{ name, grants string }

const (
	namespaceRead = `list-jobs parse-job read-job csi-list-volume csi-read-volume read-job-scaling
		list-scaling-policies read-scaling-policy host-volume-read`
	namespaceWrite = namespaceRead + ` scale-job submit-job dispatch-job read-logs read-fs alloc-exec alloc-lifecycle
		csi-mount-volume csi-write-volume submit-recommendation host-volume-create`
	namespaceScale = "list-scaling-policies read-scaling-policy read-job-scaling scale-job read-job submit-recommendation"
	// partsOfSubmit are the single actions that submit-job allows.
	partsOfSubmit = `register-job revert-job deregister-job purge-job evaluate-job plan-job stable-job tag-job-version
		force-periodic-job fail-deployment pause-deployment promote-deployment unblock-deployment cancel-deployment
		set-alloc-health-deployment gc-allocation pause-allocation delete-service-registration`
)

var (
	namespaceWords = vocabulary{
		block: "namespace", label: "-*",
		levels: []level{{read, namespaceRead}, {write, namespaceWrite}, {scale, namespaceScale}},
		byName: partsOfSubmit + ` alloc-node-exec csi-register-plugin sentinel-override
			host-volume-register host-volume-write host-volume-delete`,
	}
	pathWords = vocabulary{block: "path", byName: "list read write destroy"}
	poolWords = vocabulary{block: "node_pool", label: "-_*", levels: []level{{read, "read"}, {write, "delete read write"}}}

	volumeWords = vocabulary{
		block: "host_volume", label: "-*",
		levels: []level{{read, "mount-readonly"}, {write, "mount-readonly mount-readwrite"}},
	}
	operatorWords = vocabulary{block: "operator", levels: []level{
		{read, "license-read keyring-read"}, {write, "snapshot-save license-read keyring-rotate keyring-read keyring-delete"},
	}}
	sentinelWords = vocabulary{block: "sentinel", levels: []level{
		{read, "sentinel-read"}, {write, "sentinel-read sentinel-submit sentinel-delete"},
	}}
)

func (v *vocabulary) expand(policy string) (capabilities []string, ok bool) {
	for _, l := range v.levels {
		if l.name == policy {
			return strings.Fields(l.grants), true
		}
	}
	return []string{deny}, policy == deny
}

func (v *vocabulary) has(capability string) bool {
	in := func(words string) bool { return slices.Contains(strings.Fields(words), capability) }
	return capability == deny || in(v.byName) || slices.ContainsFunc(v.levels, func(l level) bool { return in(l.grants) })
}

// capabilities returns all that the block can grant.
func (v *vocabulary) capabilities() []string {
	all := strings.Fields(v.byName)
	for _, l := range v.levels {
		all = union(all, strings.Fields(l.grants)...)
	}
	return all
}

// withImplied adds the capabilities that a parsed policy shows as following from others.
func withImplied(capabilities []string) []string {
	for _, rule := range []level{
		{"host-volume-write", "host-volume-register host-volume-create host-volume-delete"},
		{"host-volume-register", "host-volume-create"},
		{"host-volume-create", "host-volume-read"},
	} {
		if slices.Contains(capabilities, rule.name) {
			capabilities = union(capabilities, strings.Fields(rule.grants)...)
		}
	}
	return capabilities
}

// included returns the capabilities that one does the work of, although no policy shows them.
func included(capability string) string {
	switch capability {
	case "submit-job":
		return partsOfSubmit + " parse-job scale-job"
	case "purge-job":
		return "deregister-job"
	case "dispatch-job":
		return "force-periodic-job"
	case "read-job":
		return "read-job-scaling"
	case "read-fs":
		return "read-logs"
	case "mount-readwrite":
		return "mount-readonly"
	}
	return ""
}

// union appends the words that are not there yet.
func union(words []string, more ...string) []string {
	for _, word := range more {
		if !slices.Contains(words, word) {
			words = append(words, word)
		}
	}
	return words
}
