package hostvolume

import (
	"fmt"
	"os"
	"strconv"
	"syscall"
)

// MkdirVersion is what nodes report of the built-in plugin.
const MkdirVersion = "0.0.1"

// permissions are those of a volume's directory. An owner of -1 is left as it is.
type permissions struct {
	mode     uint32
	uid, gid int
}

func parsePermissions(parameters map[string]string) (permissions, error) {
	p := permissions{mode: 0o700, uid: -1, gid: -1}
	for key, text := range parameters {
		var n uint64
		var err error
		switch key {
		case "mode":
			n, err = strconv.ParseUint(text, 8, 12)
			p.mode = uint32(n)
		case "uid":
			n, err = strconv.ParseUint(text, 10, 32)
			p.uid = int(n)
		case "gid":
			n, err = strconv.ParseUint(text, 10, 32)
			p.gid = int(n)
		default:
			return p, fmt.Errorf("unknown mkdir parameter: %q; there are mode, uid and gid", key)
		}
		if err != nil {
			return p, fmt.Errorf("invalid value for %q: %w", key, err)
		}
	}
	return p, nil
}

// makeDir is the mkdir plugin. A directory that exists keeps its files, and takes the parameters.
func makeDir(path string, parameters map[string]string) error {
	p, err := parsePermissions(parameters)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(path, 0o700); err != nil {
		return err
	}
	if err := os.Chown(path, p.uid, p.gid); err != nil {
		return err
	}
	return os.NewSyscallError("chmod", syscall.Chmod(path, p.mode)) // os.Chmod numbers the setgid and sticky bits otherwise
}
