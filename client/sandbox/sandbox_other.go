//go:build !linux

package sandbox

import (
	"errors"
	"syscall"
)

var errNotLinux = errors.New("isolating a task needs Linux")

// Launch is documented with its Linux version, as is all here.
type Launch struct{}

func Supported() error                              { return errNotLinux }
func Main() int                                     { return 1 }
func Prepare(Order) (*Launch, error)                { return nil, errNotLinux }
func (*Launch) Fork(*syscall.ProcAttr) (int, error) { return 0, errNotLinux }
func (*Launch) Finish() error                       { return errNotLinux }
func (*Launch) Close()                              {}
