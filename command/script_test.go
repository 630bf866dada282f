package command

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/drover-sched/drover/command/cmd"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"nomad": func() {
		os.Exit(Tree().Run(context.Background(), os.Args[1:], cmd.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}))
	}})
}

// TestScripts runs testdata/*.txtar, each against a [cannedAgent] of its own.
// In a script, `exits N ARGS...` runs nomad and checks its exit code.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			agent := httptest.NewServer(&cannedAgent{dir: env.WorkDir})
			env.Defer(agent.Close)
			env.Setenv("NOMAD_ADDR", agent.URL)
			env.Setenv("TZ", "UTC")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
	})
}

func exits(script *testscript.TestScript, _ bool, args []string) {
	err := script.Exec("nomad", args[1:]...)
	code := 0
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		script.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		script.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// cannedAgent answers /v1/x from the script's file v1/x.json, and logs each request in the file "requests".
// A file may hold a series of states, whose indexes are 1, 2 and so on: only a blocking query gets past the first.
type cannedAgent struct {
	dir string
	log sync.Mutex
}

func (a *cannedAgent) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := a.record(r); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	text, err := os.ReadFile(filepath.Join(a.dir, r.URL.Path+".json"))
	if err != nil {
		http.NotFound(w, r)
		return
	}
	index, _ := strconv.Atoi(r.URL.Query().Get("index"))
	states := json.NewDecoder(strings.NewReader(string(text)))
	var state json.RawMessage
	for range index + 1 {
		if err := states.Decode(&state); err != nil {
			http.Error(w, "no such state: "+err.Error(), http.StatusInternalServerError)
			return
		}
	}
	w.Header().Set("X-Nomad-Index", strconv.Itoa(index+1))
	w.Header().Set("X-Nomad-LastContact", "0")
	if r.URL.Query().Has("per_page") {
		w.Header().Set("X-Nomad-NextToken", "next")
	}
	fmt.Fprintf(w, "%s", state)
}

func (a *cannedAgent) record(r *http.Request) error {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return err
	}
	a.log.Lock()
	defer a.log.Unlock()
	file, err := os.OpenFile(filepath.Join(a.dir, "requests"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = fmt.Fprintf(file, "%s %s token=%s %s\n", r.Method, r.URL, r.Header.Get("X-Nomad-Token"), body)
	return err
}
