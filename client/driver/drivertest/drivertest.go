// Package drivertest is the conformance suite that every driver passes.
package drivertest

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/shoenig/test/must"
	"github.com/shoenig/test/wait"

	"github.com/drover-sched/drover/client/allocdir"
	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/internal/uuid"
)

// Subject is a driver under test.
type Subject struct {
	// Open returns the driver as an agent with that state directory gets it.
	// detach ends it as the agent's death would, and may be called twice.
	Open func(t *testing.T, stateDir string) (d driver.Driver, detach func())
	// Shell returns the config block that runs a script in the task's directory.
	Shell func(script string) map[string]any
}

// Task is one task with a driver of its own. The test's end releases it.
type Task struct {
	Driver   driver.Driver
	Spec     driver.Spec
	StateDir string

	t       *testing.T
	subject Subject
	detach  func()
}

// NewTask prepares a task that runs script.
func (s Subject) NewTask(t *testing.T, script string) *Task {
	dir := allocdir.New(t.TempDir(), uuid.New()).Task("t")
	task := &Task{t: t, subject: s, StateDir: t.TempDir(), Spec: driver.Spec{
		ID: driver.RunID(uuid.New()), Dir: dir, Config: s.Shell(script),
		Env: map[string]string{"PATH": "/usr/bin:/bin"}, Logs: driver.Logs{MaxFiles: 2, MaxFileBytes: 1 << 20},
	}}
	task.Driver, task.detach = s.Open(t, task.StateDir)
	t.Cleanup(func() {
		defer task.detach()
		must.NoError(t, task.Driver.Release(context.Background(), task.Spec.ID))
		must.NoError(t, dir.Alloc.Remove())
	})
	must.NoError(t, dir.Alloc.Build())
	must.NoError(t, dir.Build(0))
	return task
}

// Start starts the task, which must succeed.
func (k *Task) Start() driver.Run {
	run, err := k.Driver.Start(k.t.Context(), k.Spec)
	must.NoError(k.t, err)
	return run
}

// Wait returns the task's exit.
func (k *Task) Wait() driver.Exit {
	ctx, cancel := context.WithTimeout(k.t.Context(), time.Minute)
	defer cancel()
	exit, err := k.Driver.Wait(ctx, k.Spec.ID)
	must.NoError(k.t, err)
	return exit
}

// Log returns one of the task's log files, or nothing if it is missing.
func (k *Task) Log(stream allocdir.Stream, index int) string {
	name := allocdir.Log{Task: k.Spec.Dir, Stream: stream}.FileName(index)
	data, _ := os.ReadFile(filepath.Join(string(k.Spec.Dir.Alloc), allocdir.LogsPath, name))
	return string(data)
}

// Await returns the task's output once that holds text.
func (k *Task) Await(text string) string {
	Eventually(k.t, func() bool { return strings.Contains(k.Log(allocdir.Stdout, 0), text) })
	return k.Log(allocdir.Stdout, 0)
}

// Pause is a piece of script that waits for Proceed.
const Pause = "until [ -e go ]; do sleep 0.02; done; "

// Proceed ends the script's Pause.
func (k *Task) Proceed() {
	must.NoError(k.t, os.WriteFile(filepath.Join(k.Spec.Dir.Path(), "go"), nil, 0o644))
}

// WithoutAgent calls meanwhile between the agent's death and its next start.
func (k *Task) WithoutAgent(meanwhile func()) {
	k.detach()
	defer func() { k.Driver, k.detach = k.subject.Open(k.t, k.StateDir) }()
	meanwhile()
}

// Eventually waits for a condition.
func Eventually(t *testing.T, holds func() bool) {
	t.Helper()
	must.Wait(t, wait.InitialSuccess(wait.BoolFunc(holds), wait.Timeout(time.Minute), wait.Gap(5*time.Millisecond)))
}

// Run holds the subject to the promises of driver.Driver.
func (s Subject) Run(t *testing.T) {
	for name, test := range map[string]func(*testing.T){
		"exit and output": s.exitAndOutput, "signal": s.signal, "kill": s.kill, "one start": s.oneStart,
		"no run": s.noRun, "unknown key": s.unknownKey, "rotation": s.rotation, "end without agent": s.endWithoutAgent,
		"exec": s.exec, "exec with a terminal": s.execTerminal, "exec ends": s.execEnds, "stats": s.stats,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}

func (s Subject) exitAndOutput(t *testing.T) {
	task := s.NewTask(t, `echo "$WORD"; echo err >&2; exit 3`)
	task.Spec.Env["WORD"] = "out"
	task.Start()
	must.Eq(t, 3, task.Wait().Code)
	must.Eq(t, "out\n", task.Log(allocdir.Stdout, 0))
	must.Eq(t, "err\n", task.Log(allocdir.Stderr, 0))
	must.NoError(t, task.Driver.Kill(t.Context(), task.Spec.ID))
	must.Eq(t, 3, task.Wait().Code)
}

func (s Subject) signal(t *testing.T) {
	task := s.NewTask(t, "trap 'exit 9' USR1; echo ready; "+Pause)
	task.Start()
	task.Await("ready")
	must.NoError(t, task.Driver.Signal(t.Context(), task.Spec.ID, syscall.SIGUSR1))
	must.Eq(t, 9, task.Wait().Code)
}

func (s Subject) kill(t *testing.T) {
	task := s.NewTask(t, Pause)
	task.Start()
	must.NoError(t, task.Driver.Kill(t.Context(), task.Spec.ID))
	must.Eq(t, 137, task.Wait().Code)
}

func (s Subject) oneStart(t *testing.T) {
	task := s.NewTask(t, "echo once; "+Pause)
	first := task.Start()
	must.Positive(t, first.PID)
	task.WithoutAgent(func() {})
	run, err := task.Driver.Recover(t.Context(), task.Spec.ID)
	must.NoError(t, err)
	must.Nil(t, run.Exit)
	must.Eq(t, first.PID, run.PID)
	must.True(t, first.StartedAt.Equal(task.Start().StartedAt))
	task.Proceed()
	must.True(t, task.Wait().Successful())
	must.NotNil(t, task.Start().Exit)
	must.Eq(t, "once\n", task.Log(allocdir.Stdout, 0))
}

func (s Subject) noRun(t *testing.T) {
	task := s.NewTask(t, Pause)
	for range 2 { // before its start, and after its release
		_, err := task.Driver.Recover(t.Context(), task.Spec.ID)
		must.ErrorIs(t, err, driver.ErrNoRun)
		task.Start()
		must.NoError(t, task.Driver.Release(t.Context(), task.Spec.ID))
	}
}

func (s Subject) unknownKey(t *testing.T) {
	task := s.NewTask(t, "true")
	task.Spec.Config["comand"] = "x"
	_, err := task.Driver.Start(t.Context(), task.Spec)
	must.ErrorContains(t, err, `"comand"`)
	_, isConfigError := errors.AsType[*driver.ConfigError](err)
	must.True(t, isConfigError)
	must.False(t, driver.IsRecoverable(err))
}

func (s Subject) rotation(t *testing.T) {
	task := s.NewTask(t, "seq 1000 1499")
	task.Spec.Logs.MaxFileBytes = 1000
	task.Start()
	task.Wait()
	must.Eq(t, "", task.Log(allocdir.Stdout, 0))
	must.StrHasPrefix(t, "1176\n", task.Log(allocdir.Stdout, 1))
	must.StrHasSuffix(t, "1499\n", task.Log(allocdir.Stdout, 2))
	must.Eq(t, (1500-1176)*5, len(task.Log(allocdir.Stdout, 1)+task.Log(allocdir.Stdout, 2)))
}

func (s Subject) stats(t *testing.T) {
	// The work is done by short-lived grandchildren.
	task := s.NewTask(t, "(until [ -e go ]; do seq 100000 >/dev/null; done) & wait")
	task.Start()
	Eventually(t, func() bool {
		usage, err := task.Driver.Stats(t.Context(), task.Spec.ID)
		must.NoError(t, err)
		return usage.User+usage.System >= 50*time.Millisecond && usage.RSS > 0
	})
	task.Proceed()
	task.Wait()
	_, err := task.Driver.Stats(t.Context(), task.Spec.ID)
	must.ErrorIs(t, err, driver.ErrNotRunning)
}

func (s Subject) endWithoutAgent(t *testing.T) {
	task := s.NewTask(t, "echo before; "+Pause+"echo meanwhile; touch done; exit 7")
	task.Start()
	task.WithoutAgent(func() {
		task.Proceed()
		Eventually(t, func() bool {
			_, err := os.Stat(filepath.Join(task.Spec.Dir.Path(), "done"))
			return err == nil
		})
	})
	must.Eq(t, 7, task.Wait().Code)
	must.Eq(t, "before\nmeanwhile\n", task.Log(allocdir.Stdout, 0))
}
