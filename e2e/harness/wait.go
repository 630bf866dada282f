package harness

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// patience bounds every wait. It is long, since only a failing test spends it.
const patience = 90 * time.Second

// Eventually waits until check returns nil, and otherwise fails the test with its last error.
func Eventually(t testing.TB, what string, check func() error) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 200*time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s: %v", what, err)
		}
		time.Sleep(pause)
	}
}

// WaitForText waits until what read returns contains want.
func WaitForText(t testing.TB, want string, read func() string) {
	t.Helper()
	Eventually(t, fmt.Sprintf("%q appears", want), func() error {
		if text := read(); !strings.Contains(text, want) {
			return fmt.Errorf("the text is %q", text)
		}
		return nil
	})
}

// WaitForExit waits until a process has ended.
func WaitForExit(t testing.TB, pid int) {
	t.Helper()
	Eventually(t, "a process ends", func() error {
		if Alive(pid) {
			return fmt.Errorf("%d is running", pid)
		}
		return nil
	})
}
