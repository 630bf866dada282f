package op

import (
	"fmt"
	"runtime/debug"
)

// BugError stands for a panic that was contained. Whoever contains it logs the cause, which is not for callers to see.
type BugError struct{ Cause, Stack string }

func (e *BugError) Error() string { return "internal error: the agent's log has the details" }

// Contain calls run, and returns a *BugError if it panics, so that a bug costs one piece of work and not the agent.
func Contain(run func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = &BugError{Cause: fmt.Sprint(cause), Stack: string(debug.Stack())}
		}
	}()
	return run()
}
