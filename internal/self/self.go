// Package self finds this binary, for the work that the agent does in a process of its own.
package self

import (
	"os"
	"runtime"
)

// Path names the running binary: on Linux, even once an upgrade has replaced its file.
func Path() (string, error) {
	if runtime.GOOS == "linux" {
		return "/proc/self/exe", nil
	}
	return os.Executable()
}
