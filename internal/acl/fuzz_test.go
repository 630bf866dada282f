package acl

import (
	"testing"

	"github.com/shoenig/test/must"
)

// FuzzParse checks that a policy is refused with its place, or else means the same when it is read back from the store.
func FuzzParse(f *testing.F) {
	for _, text := range []string{
		`namespace "a*" { policy = "read" capabilities = ["submit-job"] variables { path "b/*" { capabilities = ["read", "deny"] } } }`,
		"node { policy = \"write\" }\r\nagent { policy = \"deny\" }\r\noperator { policy = \"read\" }",
		"\ufeff" + `host_volume "*" { policy = "write" } node_pool "p" { capabilities = ["delete"] }`,
		`{"namespace": {"default": {"policy": "write"}}, "plugin": [{"policy": "list"}]}`,
		"namespace \"a\" { policy = <<EOT\nread\nEOT\n}",
		`namespace "a" { variables { path {} } }`,
		`{"node": null}`,
		"node = [[",
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		stored, storedErr := ParseStored(text)
		rules, err := Parse(text)
		if err != nil {
			must.StrHasPrefix(t, "rules", err.Error())
			return
		}
		must.NoError(t, storedErr)
		must.Eq(t, rules, stored)
		must.False(t, compile(t, text).Management())
	})
}
