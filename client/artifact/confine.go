package artifact

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/landlock-lsm/go-landlock/landlock"
)

// Path is a file, or a directory with all below it, that a download may use.
type Path struct {
	Name  string
	Write bool
}

// ParsePath reads an entry of filesystem_isolation_extra_paths, such as "d:rx:/opt/git".
func ParsePath(text string) (Path, error) {
	parts := strings.SplitN(text, ":", 3)
	if len(parts) != 3 || parts[0] != "f" && parts[0] != "d" || parts[1] == "" || strings.Trim(parts[1], "rwcx") != "" || !filepath.IsAbs(parts[2]) {
		return Path{}, fmt.Errorf(`%q is not a kind (f or d), a mode (of r, w, c and x) and an absolute path, as in "d:rx:/opt/git"`, text)
	}
	return Path{Name: parts[2], Write: strings.ContainsAny(parts[1], "wc")}, nil
}

// neededPaths are what it takes to resolve names, check certificates, and run git and ssh.
func neededPaths() []Path {
	paths := []Path{{Name: os.DevNull, Write: true}}
	for name := range strings.FieldsSeq(`/bin /usr /lib /lib64 /dev/urandom /dev/random
		/etc/resolv.conf /etc/hosts /etc/host.conf /etc/nsswitch.conf /etc/gai.conf /etc/services /etc/passwd /etc/group
		/etc/ld.so.cache /etc/localtime /etc/ssl/certs /etc/ssl/cert.pem /etc/ssl/openssl.cnf /etc/pki /etc/ca-certificates
		/etc/crypto-policies /etc/gitconfig /etc/mercurial /etc/ssh/ssh_config /etc/ssh/ssh_config.d /etc/ssh/ssh_known_hosts`) {
		paths = append(paths, Path{Name: name})
	}
	if home := os.Getenv("HOME"); home != "" {
		for _, name := range []string{".netrc", ".gitconfig", ".config/git", ".hgrc", ".ssh"} {
			paths = append(paths, Path{Name: filepath.Join(home, name)})
		}
	}
	for _, variable := range []string{"SSL_CERT_FILE", "SSL_CERT_DIR", "NETRC"} {
		if name := os.Getenv(variable); name != "" {
			paths = append(paths, Path{Name: name})
		}
	}
	return paths
}

// confine limits this process and its children to those of the paths that exist.
// It does nothing on a kernel without Landlock.
func confine(paths []Path) error {
	var rules []landlock.Rule
	for _, path := range paths {
		switch info, err := os.Stat(path.Name); {
		case err != nil:
		case info.IsDir() && path.Write:
			rules = append(rules, landlock.RWDirs(path.Name))
		case info.IsDir():
			rules = append(rules, landlock.RODirs(path.Name))
		case path.Write:
			rules = append(rules, landlock.RWFiles(path.Name))
		default:
			rules = append(rules, landlock.ROFiles(path.Name))
		}
	}
	return landlock.V3.BestEffort().RestrictPaths(rules...)
}
