// Package version names this build, and the Nomad release whose interfaces it has.
package version

const (
	// Nomad is the release that Drover stands in for. Nodes report it as
	// nomad.version, which servers' implicit constraints compare.
	Nomad = "1.11.3"

	// Drover is this project's own version.
	Drover = "0.1.0"

	// Full is the version that `nomad version` prints.
	Full = Nomad + "+drover." + Drover
)

// Revision is the commit that the binary was built from. The linker sets it.
var Revision = "unknown"
