package consensus

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"

	"github.com/hashicorp/raft"

	"github.com/drover-sched/drover/nomad/state"
)

// recoverQuorum replaces the list of servers with that of peers.json, if an operator has left one.
func (n *Node) recoverQuorum(config Config, settings *raft.Config) error {
	if config.Dir == "" {
		return nil
	}
	path := filepath.Join(config.Dir, "raft", "peers.json")
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	peers, err := parsePeers(text, n.ID)
	if err == nil {
		scratch := &machine{store: state.New(), logger: config.Logger, onCommit: func(*raft.Log) {}}
		err = raft.RecoverCluster(settings, scratch, n.storage.logs, n.storage.stable, n.storage.snapshots, n.transport, peers)
	}
	if err != nil {
		return fmt.Errorf("cannot recover with %s: %w", path, err)
	}
	config.Logger.Warn("replaced the list of servers from peers.json, which is now deleted", "servers", len(peers.Servers))
	return os.Remove(path)
}

func parsePeers(text []byte, self raft.ServerID) (peers raft.Configuration, err error) {
	var entries []struct {
		ID       raft.ServerID
		Address  raft.ServerAddress
		NonVoter bool `json:"non_voter"`
	}
	if err := json.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), &entries); err != nil {
		return peers, fmt.Errorf("it must be a list of objects with an id and an address: %w", err)
	}
	for _, entry := range entries {
		if _, _, err := net.SplitHostPort(string(entry.Address)); err != nil {
			return peers, fmt.Errorf("server %q: %w", entry.ID, err)
		}
		server := raft.Server{ID: entry.ID, Address: entry.Address}
		if entry.NonVoter {
			server.Suffrage = raft.Nonvoter
		}
		peers.Servers = append(peers.Servers, server)
	}
	if !slices.ContainsFunc(peers.Servers, func(s raft.Server) bool { return s.ID == self }) {
		return peers, fmt.Errorf("it does not list this server, whose ID is %s", self)
	}
	return peers, nil
}
