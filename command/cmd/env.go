package cmd

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/hashicorp/nomad/api"
	"golang.org/x/term"
)

// Streams are a process's standard streams.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// Env is what a running command works with.
type Env struct {
	*Printer          // standard output
	Err      *Printer // standard error

	// Raw is for bytes that must pass unchanged, such as a task's logs or a jobspec on standard input.
	Raw Streams

	// Client and its Config are set for a Command with API.
	Client *api.Client
	Config *api.Config

	wantsUI     bool
	commandName string
	commandArgs []string
	answers     *bufio.Scanner
}

func newEnv(streams Streams, color colorChoice) *Env {
	return &Env{Printer: newPrinter(streams.Out, color), Err: newPrinter(streams.Err, color), Raw: streams}
}

// Report prints an error as the frame does, for a command that carries on after it.
func (e *Env) Report(err error) {
	e.Err.Styled(Red, "%s", strings.TrimRight(err.Error(), "\n"))
}

// AllNamespaces reports whether the user asked for the namespace *.
func (e *Env) AllNamespaces() bool { return e.Config.Namespace == api.AllNamespacesNamespace }

// Interactive reports whether standard input is a terminal.
func (e *Env) Interactive() bool {
	file, ok := e.Raw.In.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Ask returns the answer to a question in lower case, or false if the input has ended.
func (e *Env) Ask(question string) (answer string, ok bool) {
	fmt.Fprintf(e.Raw.Out, "%s ", harmless(question))
	if e.answers == nil {
		e.answers = bufio.NewScanner(e.Raw.In)
	}
	ok = e.answers.Scan()
	return strings.ToLower(strings.TrimSpace(e.answers.Text())), ok
}

// Confirm asks a question. Anything but a clear yes or no is an error, so a script never passes by accident.
func (e *Env) Confirm(question string) (bool, error) {
	answer, ok := e.Ask(question + " [y/N]")
	if !ok {
		return false, errors.New("No answer on standard input. Pass -yes to go ahead without asking.")
	}
	switch answer {
	case "y", "yes":
		return true, nil
	case "", "n", "no":
		return false, nil
	default:
		return false, errors.New("The answer must be y or n.")
	}
}
