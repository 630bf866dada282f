package driver

import (
	"errors"
	"io"
)

// Command is a program to run beside a run's main process.
type Command struct {
	// Args begin with the program.
	Args []string
	// Stdin is nil for no input. Exec closes it, which must interrupt a Read.
	Stdin io.ReadCloser
	// Stdout and Stderr may be nil, and may be written to at the same time. A
	// Write that blocks holds up the command, and the return of Exec.
	Stdout, Stderr io.Writer

	// Terminal gives the command one. All its output then goes to Stdout.
	Terminal bool
	// Resize brings the terminal's sizes. It is never closed.
	Resize <-chan Size
}

// Size is that of a terminal, in characters.
type Size struct{ Rows, Columns uint16 }

// ErrNotRunning is returned for a run that has ended or does not exist, by the
// calls that need a live one.
var ErrNotRunning = errors.New("task is not running")
