// Package version names this build, and the Nomad release whose interfaces it has.
package version

// Nomad is the release that Drover stands in for. Nodes report it as
// nomad.version, which servers' implicit constraints compare.
const Nomad = "1.11.3"

// The linker sets these.
var (
	// Drover is this project's own version.
	Drover = "0.1.0"
	// Revision is the commit that the binary was built from.
	Revision = "unknown"
)

// Full is the version that `nomad version` prints.
var Full = Nomad + "+drover." + Drover
