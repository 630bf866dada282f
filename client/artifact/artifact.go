// Package artifact downloads a task's artifacts.
//
// A download parses what a stranger sent, so it runs in a child process that can
// write only to a new, empty directory within the task's. The agent then checks
// what is there and moves it into place. A download that fails leaves nothing.
package artifact

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/drover-sched/drover/client/allocdir"
	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/client/lifecycle"
	"github.com/drover-sched/drover/client/setup"
	"github.com/drover-sched/drover/client/taskenv"
	"github.com/drover-sched/drover/internal/model"
)

// scratchName is the directory, within the task's, that a download may write to.
const scratchName = ".artifact"

// slowAfter is how long a download may take before an event names it.
const slowAfter = 3 * time.Second

// Config holds the client's limits on downloads. A zero limit is none.
type Config struct {
	HTTPTimeout, GitTimeout, HgTimeout time.Duration

	MaxDownloadBytes int64
	MaxUnpackedBytes int64
	MaxUnpackedFiles int

	// SkipInspection lets an artifact hold links that lead out of it.
	SkipInspection bool
	// SkipIsolation lets the child read and write all that the agent can.
	SkipIsolation bool
	// ExtraPaths are open to the child too.
	ExtraPaths []Path
	// PassEnv names the agent's variables that the child gets.
	PassEnv []string
}

// DefaultConfig returns the limits of a client that sets none.
func DefaultConfig() Config {
	return Config{
		HTTPTimeout: 30 * time.Minute, GitTimeout: 30 * time.Minute, HgTimeout: 30 * time.Minute,
		MaxDownloadBytes: 100_000_000_000, MaxUnpackedBytes: 100_000_000_000, MaxUnpackedFiles: 4096,
	}
}

// Step is the setup.Step that downloads each of a task's artifacts once.
func (c Config) Step(task *setup.Task) setup.Prepare {
	if len(task.Spec.Artifacts) == 0 {
		return nil
	}
	return func(ctx context.Context, start *setup.Start) error {
		if start.Resumed {
			return nil
		}
		announced := false
		for i, artifact := range task.Spec.Artifacts {
			err := start.Once(ctx, "artifact "+strconv.Itoa(i), func() error {
				if !announced {
					announced = true
					task.Note(ctx, event(model.EventDownloadingArtifacts, "Client is downloading artifacts"))
				}
				defer noteIfSlow(ctx, task, artifact)()
				env := start.Env()
				resolved := resolve(artifact, env)
				resolved.RelativeDest = task.Root.OnHost(task.Dir, resolved.RelativeDest)
				return env.Conceal(c.fetch(ctx, resolved, task.Dir, env.Expand(task.Spec.User)))
			})
			if err != nil {
				return failure(artifact, err)
			}
		}
		return nil
	}
}

// noteIfSlow names an artifact in an event, unless done is called soon. So a quick download has only Nomad's events.
func noteIfSlow(ctx context.Context, task *setup.Task, artifact *model.TaskArtifact) (done func()) {
	noted := make(chan struct{})
	timer := time.AfterFunc(slowAfter, func() {
		defer close(noted)
		source := redact(artifact.GetterSource, artifact)
		e := event(model.EventDownloadingArtifacts, fmt.Sprintf("Client is still downloading %q", source))
		e.Details[model.DetailArtifact] = source
		task.Note(ctx, e)
	})
	return func() {
		if !timer.Stop() {
			<-noted // or it could follow the events of the next step
		}
	}
}

func event(kind model.TaskEventType, text string) *model.TaskEvent {
	return &model.TaskEvent{Type: kind, DisplayMessage: text, Details: map[string]string{}}
}

// failure names the artifact as the job wrote it, since interpolation may have put a secret in.
func failure(artifact *model.TaskArtifact, cause error) error {
	err := fmt.Errorf("failed to download artifact %q: %w", redact(artifact.GetterSource, artifact), cause)
	e := event(model.EventArtifactFailed, err.Error())
	e.DownloadError, e.Details["download_error"] = err.Error(), err.Error()
	if _, hopeless := errors.AsType[refusal](cause); !hopeless {
		err = driver.Recoverable(err)
	}
	return lifecycle.Explain(err, e)
}

// refusal is an error that another attempt would meet again.
type refusal string

func (r refusal) Error() string { return string(r) }

// resolve returns the artifact with its references to the environment filled in.
func resolve(artifact *model.TaskArtifact, env taskenv.Env) *model.TaskArtifact {
	expandAll := func(values map[string]string) map[string]string {
		expanded := make(map[string]string, len(values))
		for name, value := range values {
			expanded[name] = env.Expand(value)
		}
		return expanded
	}
	resolved := *artifact
	resolved.GetterSource, resolved.RelativeDest = env.Expand(artifact.GetterSource), env.Expand(artifact.RelativeDest)
	resolved.GetterOptions, resolved.GetterHeaders = expandAll(artifact.GetterOptions), expandAll(artifact.GetterHeaders)
	return &resolved
}

// fetch downloads one resolved artifact into its destination.
func (c Config) fetch(ctx context.Context, artifact *model.TaskArtifact, dir allocdir.TaskDir, owner string) (err error) {
	if artifact.FromCloudStorage() {
		return refusal("Drover does not support S3 and GCS sources: use an https:// URL")
	}
	destination, ok := dir.Within(cmp.Or(artifact.RelativeDest, "local"))
	if !ok {
		return refusal("the destination is outside the allocation's directory")
	}
	root, err := os.OpenRoot(string(dir.Alloc))
	if err != nil {
		return err
	}
	defer root.Close()

	// An agent that died may have left the directory behind.
	scratch := filepath.Join(dir.Name, scratchName)
	if err := cmp.Or(root.RemoveAll(scratch), root.Mkdir(scratch, 0o700)); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, root.RemoveAll(scratch)) }()

	if err := runChild(ctx, order{Config: c, Artifact: artifact, Dir: filepath.Join(root.Name(), scratch)}); err != nil {
		return err
	}
	result := filepath.Join(scratch, resultName)
	if !c.SkipInspection {
		if err := inspect(root, result); err != nil {
			return err
		}
	}
	if artifact.Chown {
		if err := chown(root, result, owner); err != nil {
			return err
		}
	}
	return install(root, result, destination)
}
