package jobspec

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"syscall"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/internal/self"
)

// ChildCommand is the argument with which [ParseIsolated] runs this binary.
// The main function must answer it by exiting with [RunChild].
const ChildCommand = "internal-jobspec"

const (
	childTime    = 5 * time.Second
	childMemory  = 256 << 20
	maxChildren  = 4
	maxReplySize = 32 << 20 // a larger job could not be registered

	// The Go runtime exits with exitCrashed after a panic, and when it is
	// refused memory, which it words in many ways, a segmentation fault among them.
	exitCrashed     = 2
	exitOutOfMemory = 3
	exitOutOfTime   = 4
)

// childSlots holds a token for each running child.
var childSlots = make(chan struct{}, maxChildren)

// childRequest holds bytes, since JSON would alter a string that is not UTF-8.
type childRequest struct{ Job, Variables []byte }

type childReply struct {
	Job   *api.Job
	Error *Error
}

// ParseIsolated evaluates a jobspec from the network in a child process that
// has no file functions, no environment, and limited time and memory.
// variables is the text of a variable file. When too many children are
// running, it waits its turn for as long as ctx allows.
//
// If the jobspec is at fault, by a mistake or by reaching a limit, the error
// is an [*Error].
func ParseIsolated(ctx context.Context, jobHCL, variables string) (*api.Job, error) {
	if max(len(jobHCL), len(variables)) > MaxSize {
		return nil, limitError("%d MiB of text", MaxSize>>20)
	}
	select {
	case childSlots <- struct{}{}:
		defer func() { <-childSlots }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	return runChild(ctx, childRequest{[]byte(jobHCL), []byte(variables)}, childTime)
}

func runChild(ctx context.Context, request childRequest, timeLimit time.Duration) (*api.Job, error) {
	input, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	binary, err := self.Path()
	if err != nil {
		return nil, fmt.Errorf("finding the jobspec evaluator: %w", err)
	}
	limited, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(limited, binary, ChildCommand)
	cmd.Args[0], cmd.Env, cmd.Dir = os.Args[0], []string{}, "/"
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(input), &stdout, &stderr

	if err := cmd.Run(); err != nil {
		lastWords, _, _ := strings.Cut(stderr.String(), "\n\n")
		switch code := cmd.ProcessState.ExitCode(); {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case limited.Err() != nil || code == exitOutOfTime:
			return nil, limitError("%s of evaluation time", timeLimit)
		case code == exitOutOfMemory || code == exitCrashed && !strings.HasPrefix(lastWords, "panic:"):
			return nil, limitError("%d MiB of memory", childMemory>>20)
		default:
			return nil, fmt.Errorf("running the jobspec evaluator: %w: %.200q", err, lastWords)
		}
	}
	var reply childReply
	if err := decodeJSON(stdout.Bytes(), &reply); err != nil {
		return nil, fmt.Errorf("reading the jobspec evaluator's reply: %w", err)
	}
	if reply.Error != nil {
		return nil, reply.Error
	}
	return reply.Job, nil
}

func limitError(limit string, args ...any) *Error {
	return &Error{Problems: []string{"the jobspec exceeds the limit of " + fmt.Sprintf(limit, args...)}}
}

// RunChild is the child's side of [ParseIsolated]. It returns the exit code,
// and the caller must exit at once: the evaluation may still be running.
func RunChild() int {
	debug.SetMemoryLimit(childMemory * 3 / 4) // so that garbage alone does not reach the limit
	debug.SetMaxStack(childMemory / 2)
	// The sampling below stalls while the collector waits for a huge copy, so
	// the kernel sets a second bound. Where it will not, sampling must do alone.
	if !self.DetectsRaces() { // the detector maps far more than that
		_ = syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: childMemory * 3 / 2, Max: childMemory * 3 / 2})
	}

	done := make(chan error, 1)
	go func() { done <- answer(os.Stdin, os.Stdout) }()
	orphaned := time.After(childTime) // the parent enforces this too, unless it has died
	for sample := time.Tick(2 * time.Millisecond); ; {
		select {
		case err := <-done:
			if err != nil {
				fmt.Fprintln(os.Stderr, err)
				return 1
			}
			return 0
		case <-orphaned:
			return exitOutOfTime
		case <-sample:
			if memoryInUse() > childMemory {
				return exitOutOfMemory
			}
		}
	}
}

func memoryInUse() uint64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64() - samples[1].Value.Uint64()
}

func answer(in io.Reader, out io.Writer) error {
	var request childRequest
	if err := json.NewDecoder(in).Decode(&request); err != nil {
		return fmt.Errorf("reading the request: %w", err)
	}
	var reply childReply
	result, err := Parse(Source{
		File:     File{Name: "input.hcl", Body: request.Job},
		VarFiles: []File{{Name: "variables.hcl", Body: request.Variables}},
		Lenient:  true,
	})
	if !errors.As(err, &reply.Error) {
		reply.Job = result.Job
	}
	output, err := json.Marshal(reply)
	if len(output) > maxReplySize {
		output, err = json.Marshal(childReply{Error: limitError("%d MiB for the job that it makes", maxReplySize>>20)})
	}
	if err != nil {
		return err
	}
	_, err = out.Write(output)
	return err
}
