package network

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/containernetworking/cni/libcni"
	"github.com/containernetworking/cni/pkg/invoke"

	"github.com/drover-sched/drover/internal/model"
)

// chain is a CNI network configuration list.
type chain struct {
	Name    string            `json:"name"`
	Version string            `json:"cniVersion"`
	Plugins []json.RawMessage `json:"plugins"`
}

// pluginsOf returns the chain of a mode, or nil if it has none. All its plugins are installed.
func (c Config) pluginsOf(mode string) (*chain, error) {
	list, err := c.listOf(mode)
	if list == nil {
		return nil, err
	}
	found := &chain{Name: list.Name, Version: list.CNIVersion}
	for _, plugin := range list.Plugins {
		for _, name := range []string{plugin.Network.Type, plugin.Network.IPAM.Type} {
			if _, err := invoke.FindInPath(name, c.PluginDirs); name != "" && err != nil {
				return nil, fmt.Errorf("the CNI plugin %q is not in cni_path (%s)", name, strings.Join(c.PluginDirs, ":"))
			}
		}
		found.Plugins = append(found.Plugins, plugin.Bytes)
	}
	return found, nil
}

func (c Config) listOf(mode string) (*libcni.NetworkConfigList, error) {
	switch name, custom := strings.CutPrefix(mode, model.NetworkModeCNI); {
	case custom:
		lists, err := readLists(c.ConfigDir)
		if i := slices.IndexFunc(lists, func(l *libcni.NetworkConfigList) bool { return l.Name == name }); i >= 0 {
			return lists[i], nil
		}
		return nil, errors.Join(fmt.Errorf("no file in cni_config_dir (%s) defines the network %q", c.ConfigDir, name), err)
	case mode == model.NetworkModeBridge:
		return c.Bridge.list()
	case mode == model.NetworkModeNone:
		return nil, nil
	}
	return nil, errors.New("there is no such mode")
}

// readLists returns the networks that a directory defines, in the order of their files' names. The error tells of the files left out.
func readLists(dir string) (lists []*libcni.NetworkConfigList, faults error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		if entry.IsDir() || !slices.Contains([]string{".conflist", ".conf", ".json"}, strings.ToLower(filepath.Ext(entry.Name()))) {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		list, err := readList(path)
		if err == nil && slices.ContainsFunc(lists, func(l *libcni.NetworkConfigList) bool { return l.Name == list.Name }) {
			err = fmt.Errorf("an earlier file defines the network %q", list.Name)
		}
		if err != nil {
			faults = errors.Join(faults, fmt.Errorf("%s: %w", path, err))
			continue
		}
		lists = append(lists, list)
	}
	return lists, faults
}

// readList takes a list of plugins or a single one, whatever the file's name says.
func readList(path string) (*libcni.NetworkConfigList, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	var list chain
	if err := json.Unmarshal(text, &list); err != nil {
		return nil, err
	}
	switch {
	case list.Name == "":
		return nil, errors.New("the network has no name")
	case list.Plugins == nil:
		list.Plugins = []json.RawMessage{text}
		return list.parse()
	}
	return libcni.NetworkConfFromBytes(text)
}

func (c chain) parse() (*libcni.NetworkConfigList, error) {
	text, err := json.Marshal(c)
	if err != nil {
		return nil, err
	}
	return libcni.NetworkConfFromBytes(text)
}

// link returns a list of the ith plugin alone, which is told what those before it have done.
func (c chain) link(i int, previous json.RawMessage) ([]byte, error) {
	var plugin map[string]json.RawMessage
	if err := json.Unmarshal(c.Plugins[i], &plugin); err != nil {
		return nil, err
	}
	if previous != nil {
		plugin["prevResult"] = previous
	}
	text, err := json.Marshal(plugin)
	if err != nil {
		return nil, err
	}
	c.Plugins = []json.RawMessage{text}
	return json.Marshal(c)
}
