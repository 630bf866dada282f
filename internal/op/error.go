package op

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
)

// On the wire an error is only its text, and other programs match these. Wrap
// them with %w and test with errors.Is, which works on a RemoteError too.
var (
	ErrNoLeader         = errors.New("No cluster leader")
	ErrNoServers        = errors.New("no servers")
	ErrNoRegionPath     = errors.New("No path to region")
	ErrMissingRegion    = errors.New("missing region for target RPC")
	ErrNoNodePath       = errors.New("No path to node")
	ErrPermissionDenied = errors.New("Permission denied")
	ErrNodeNotFound     = errors.New("node not found")
	ErrNodeSecret       = errors.New("node secret ID does not match")
	ErrUnknownAlloc     = errors.New("Unknown allocation")
	ErrUnknownNode      = errors.New("Unknown node")
	ErrNoSuchFile       = errors.New("no such file or directory")
	ErrUnknownMethod    = errors.New("rpc: can't find method")
)

// codedPrefix starts the text of an error that carries an HTTP status.
const codedPrefix = "RPC Error:: "

// Error is an error with an HTTP status.
type Error struct {
	Status  int
	Message string
}

func (e *Error) Error() string { return codedPrefix + strconv.Itoa(e.Status) + "," + e.Message }

// Errorf returns an error that the HTTP API reports with that status. Any other is a 500.
func Errorf(status int, format string, args ...any) error {
	return &Error{Status: status, Message: fmt.Sprintf(format, args...)}
}

// BadRequest returns an error with status 400.
func BadRequest(format string, args ...any) error {
	return Errorf(http.StatusBadRequest, format, args...)
}

// NotFound returns an error with status 404.
func NotFound(format string, args ...any) error {
	return Errorf(http.StatusNotFound, format, args...)
}

// RemoteError is the text of an error that the other end of a connection
// returned. The connection itself is sound.
type RemoteError string

func (e RemoteError) Error() string { return "rpc error: " + string(e) }

// Is matches the errors above by their text.
func (e RemoteError) Is(target error) bool { return strings.Contains(string(e), target.Error()) }

// Status returns the HTTP status and the message for an error, local or remote.
func Status(err error) (int, string) {
	if coded, ok := errors.AsType[*Error](err); ok {
		return coded.Status, coded.Message
	}
	if remote, ok := errors.AsType[RemoteError](err); ok {
		_, rest, _ := strings.Cut(string(remote), codedPrefix)
		digits, message, _ := strings.Cut(rest, ",")
		if status, err := strconv.Atoi(digits); err == nil && status >= 400 && status < 600 {
			return status, message
		}
	}
	text := err.Error()
	if strings.HasSuffix(text, ErrPermissionDenied.Error()) {
		return http.StatusForbidden, ErrPermissionDenied.Error()
	}
	for _, missing := range []error{ErrNoNodePath, ErrUnknownAlloc, ErrUnknownNode, ErrNoSuchFile} {
		if errors.Is(err, missing) {
			return http.StatusNotFound, text
		}
	}
	return http.StatusInternalServerError, text
}
