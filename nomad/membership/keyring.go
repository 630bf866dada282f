package membership

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/memberlist"
	"github.com/hashicorp/nomad/api"
	"github.com/hashicorp/serf/serf"
)

// ListKeys counts the servers that hold each encryption key.
func (p *Pool) ListKeys() (*api.KeyringResponse, error) {
	return keyReport(p.serf.KeyManager().ListKeys())
}

// InstallKey makes every server accept a key, which is in base64.
func (p *Pool) InstallKey(key string) (*api.KeyringResponse, error) {
	return keyReport(p.serf.KeyManager().InstallKey(key))
}

// UseKey makes every server encrypt with a key that is installed.
func (p *Pool) UseKey(key string) (*api.KeyringResponse, error) {
	return keyReport(p.serf.KeyManager().UseKey(key))
}

// RemoveKey makes every server forget a key that is not in use.
func (p *Pool) RemoveKey(key string) (*api.KeyringResponse, error) {
	return keyReport(p.serf.KeyManager().RemoveKey(key))
}

func keyReport(r *serf.KeyResponse, err error) (*api.KeyringResponse, error) {
	if err != nil {
		for _, name := range slices.Sorted(maps.Keys(r.Messages)) {
			err = fmt.Errorf("%w; %s: %s", err, name, r.Messages[name])
		}
		return nil, err
	}
	return &api.KeyringResponse{Messages: r.Messages, Keys: r.Keys, NumNodes: r.NumNodes}, nil
}

// setKeyring turns encryption on if there is a key. The file wins over the
// configured key, which only starts it, so that a rotation outlasts a restart.
func setKeyring(s *serf.Config, dir string, configured []byte, logger hclog.Logger) (err error) {
	var keys [][]byte // the first encrypts; in JSON they are base64, as Serf writes them
	if len(configured) > 0 {
		keys = append(keys, configured)
	}
	path := filepath.Join(dir, "serf.keyring")
	if dir != "" {
		if keys, err = loadKeys(path, keys); err != nil {
			return fmt.Errorf("cannot use the gossip keyring %s: %w", path, err)
		}
	}
	if len(keys) == 0 {
		return nil
	}
	if len(configured) > 0 && !slices.ContainsFunc(keys, func(key []byte) bool { return bytes.Equal(key, configured) }) {
		logger.Warn("the configured encrypt key is not used, since the keyring has others", "keyring", path)
	}
	if dir != "" {
		s.KeyringFile = path
	}
	if s.MemberlistConfig.Keyring, err = memberlist.NewKeyring(keys, keys[0]); err != nil {
		return fmt.Errorf("bad gossip key: %w", err)
	}
	return nil
}

// loadKeys reads the keyring, or starts it with the initial keys.
func loadKeys(path string, initial [][]byte) (keys [][]byte, err error) {
	text, err := os.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && len(initial) == 0:
		return nil, nil
	case errors.Is(err, fs.ErrNotExist):
		if text, err = json.Marshal(initial); err != nil {
			return nil, err
		}
		return initial, os.WriteFile(path, text, 0o600)
	case err != nil:
		return nil, err
	}
	if err = json.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), &keys); err == nil && len(keys) == 0 {
		err = errors.New("it holds no key")
	}
	return keys, err
}
