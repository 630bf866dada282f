package self

import (
	"runtime/debug"
	"slices"
)

// DetectsRaces reports whether this binary was built with Go's race detector.
func DetectsRaces() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
