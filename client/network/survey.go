package network

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-version"

	"github.com/drover-sched/drover/internal/model"
)

// Survey finds the plugins and networks that a host has. It is for one goroutine.
type Survey struct {
	Config Config
	Logger hclog.Logger

	versions map[program]string // each program is asked once; "" for one that is no plugin
	faults   string             // as last logged
}

// program is one state of an executable file.
type program struct {
	path     string
	size     int64
	modified time.Time
}

// Look returns the node's attributes, and the modes that it has besides "host" and "none".
func (s *Survey) Look(ctx context.Context) (attributes map[string]string, modes []string) {
	if !possible() {
		return nil, nil
	}
	attributes = map[string]string{"nomad.bridge.hairpin_mode": strconv.FormatBool(s.Config.Bridge.Hairpin)}
	s.ask(ctx, programsIn(s.Config.PluginDirs))
	for p, found := range s.versions {
		if found != "" {
			attributes["plugins.cni.version."+filepath.Base(p.path)] = found
		}
	}
	lists, err := readLists(s.Config.ConfigDir)
	if err == nil {
		s.faults = ""
	} else if err.Error() != s.faults {
		s.faults = err.Error()
		s.Logger.Warn("leaving out CNI networks", "error", err)
	}
	modes = []string{model.NetworkModeBridge}
	for _, list := range lists {
		modes = append(modes, model.NetworkModeCNI+list.Name)
	}
	return attributes, modes
}

// programsIn returns the first of each name.
func programsIn(dirs []string) (found []program) {
	for _, dir := range dirs {
		entries, _ := os.ReadDir(dir) // most hosts have no plugins
		for _, entry := range entries {
			path := filepath.Join(dir, entry.Name())
			hidden := slices.ContainsFunc(found, func(p program) bool { return filepath.Base(p.path) == entry.Name() })
			if info, err := os.Stat(path); err == nil && !hidden && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
				found = append(found, program{path, info.Size(), info.ModTime().UTC()})
			}
		}
	}
	return found
}

// ask brings versions up to date. A program that ctx cuts short is asked again the next time.
func (s *Survey) ask(ctx context.Context, programs []program) {
	known := s.versions
	s.versions = map[program]string{}
	var mu sync.Mutex
	var asking sync.WaitGroup
	for _, p := range programs {
		asking.Go(func() {
			found, asked := known[p]
			if !asked {
				cmd := exec.CommandContext(ctx, p.path) // with no CNI_COMMAND, a plugin describes itself
				cmd.Env, cmd.WaitDelay = []string{}, time.Second
				about, err := cmd.CombinedOutput()
				if _, ran := errors.AsType[*exec.ExitError](err); err != nil && (!ran || ctx.Err() != nil) {
					return
				}
				found = versionIn(string(about))
			}
			mu.Lock()
			defer mu.Unlock()
			s.versions[p] = found
		})
	}
	asking.Wait()
}

// versionIn reads a plugin's own version, or else the newest version of CNI that it speaks: Debian's builds know only that.
func versionIn(about string) string {
	for line := range strings.Lines(about) {
		for _, word := range slices.Backward(strings.FieldsFunc(line, func(r rune) bool { return r == ',' || breaksWord(r) })) {
			if _, err := version.NewSemver(word); err == nil && strings.Contains(word, ".") {
				return word
			}
		}
	}
	return ""
}
