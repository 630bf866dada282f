package state

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/drover-sched/drover/internal/uuid"
)

// The files beside the database that say which node this is. Nomad has the same two.
const (
	NodeIDFile = "client-id"
	SecretFile = "secret-id"
)

// ReadID returns the ID in a file, or "" if that is empty or missing.
func ReadID(path string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	id := strings.ToLower(strings.Trim(string(data), "\ufeff \t\r\n"))
	if id != "" && !uuid.Valid(id) {
		return "", fmt.Errorf("%s does not hold a UUID", path)
	}
	return id, nil
}

// KeepID returns the ID in a file, first writing fresh there if it has none.
func KeepID(path, fresh string, durable bool) (string, error) {
	if id, err := ReadID(path); id != "" || err != nil {
		return id, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return "", err
	}
	if _, err = file.WriteString(fresh); err == nil && durable {
		err = file.Sync()
	}
	return fresh, errors.Join(err, file.Close())
}
