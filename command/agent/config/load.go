package config

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/drover-sched/drover/internal/document"
)

const maxFileBytes = 8 << 20

// Source says where a configuration comes from. It can be loaded again and again.
type Source struct {
	// Paths are files and directories. Later ones win.
	Paths []string
	// Dev starts from the defaults of a development agent.
	Dev bool
	// DevConsul is Dev, with the identities for a Consul on which "nomad setup consul" has been run.
	DevConsul bool
	// DevVault is Dev, with a Vault in development mode on this machine.
	DevVault bool

	flags []*document.Node // each a root block that holds one setting; they win over files
}

// Load reads the configuration. The caller should Validate it.
func (s *Source) Load() (*Config, error) {
	c := Default()
	if s.Dev || s.DevConsul || s.DevVault {
		c.useDevDefaults()
	}
	if s.DevConsul {
		c.useDevConsul()
	}
	if s.DevVault {
		c.useDevVault()
	}
	var errs []error
	for _, path := range s.Paths {
		files, err := filesAt(path)
		errs = append(errs, err)
		for _, file := range files {
			errs = append(errs, c.loadFile(file))
		}
	}
	d := decoder{record: &c.record, fromFlags: true}
	for _, root := range s.flags {
		d.decode(reflect.ValueOf(c).Elem(), root, place{})
	}
	if err := errors.Join(append(errs, d.err())...); err != nil {
		return nil, err
	}
	return c, nil
}

// filesAt returns the path itself, or a directory's configuration files in
// name order. It passes over the lock files that editors leave.
func filesAt(path string) ([]string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return []string{filepath.Clean(path)}, nil
	}
	entries, err := os.ReadDir(path)
	var files []string
	for _, entry := range entries {
		name := entry.Name()
		if ext := filepath.Ext(name); (ext == ".hcl" || ext == ".json") && !entry.IsDir() && !strings.HasPrefix(name, ".#") {
			files = append(files, filepath.Join(path, name))
		}
	}
	return files, err
}

func (c *Config) loadFile(name string) error {
	f, err := os.Open(name)
	if err != nil {
		return err
	}
	defer f.Close()
	src, err := io.ReadAll(io.LimitReader(f, maxFileBytes+1))
	if err != nil {
		return err
	}
	if len(src) > maxFileBytes {
		return fmt.Errorf("%s: larger than the limit of %d MiB", name, maxFileBytes>>20)
	}
	return c.apply(name, src)
}

// apply decodes the text of one file onto the configuration.
func (c *Config) apply(name string, src []byte) error {
	root, err := document.Parse(name, src)
	if err != nil {
		return err
	}
	c.Files = append(c.Files, name)
	d := decoder{record: &c.record}
	seen := map[string]document.Origin{}
	for _, n := range root.Children {
		if _, isBlock := n.Members(); isBlock {
			continue
		}
		key := strings.ToLower(n.Key)
		if first, ok := seen[key]; ok {
			d.fail(n, place{path: key}, "already set on line %d", first.Line)
		}
		seen[key] = n.At
	}
	d.decode(reflect.ValueOf(c).Elem(), root, place{})
	return d.err()
}
