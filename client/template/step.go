// Package template renders a task's templates, and keeps them current.
//
// The language and its lookups are consul-template's. The loop around them is
// ours: it writes all the files that one piece of news changes in a single
// setup.Task.Change, confines every path, and leaves no goroutine behind.
package template

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-envparse"

	"github.com/drover-sched/drover/client/lifecycle"
	"github.com/drover-sched/drover/client/setup"
	"github.com/drover-sched/drover/internal/model"
)

// missingPatience is how long data may be missing before an event says so.
const missingPatience = 3 * time.Second

// Step returns the step of a task's set-up that renders its templates. They
// look up variables and services by calling api, the agent's, with no connection.
//
// It silences the standard logger, to which the library writes the values that it looks up.
func Step(config Config, api http.Handler) setup.Step {
	log.SetOutput(io.Discard)
	sources := &sources{api: api, consul: config.Consul, lendToken: config.LendConsulToken}
	return func(task *setup.Task) setup.Prepare {
		if len(task.Spec.Templates) == 0 {
			return nil
		}
		s := &step{config: &config, sources: sources, task: task, variables: map[string]map[string]string{}}
		return s.prepare
	}
}

// step is one task's part of Step.
type step struct {
	config  *Config
	sources *sources
	task    *setup.Task

	renderer  *renderer                    // nil until the first start
	stop      func()                       // ends the renderer, and waits for it
	variables map[string]map[string]string // the latest of each env file
}

func (s *step) prepare(ctx context.Context, start *setup.Start) error {
	if policy := s.task.Spec.RestartPolicy; s.renderer != nil && !start.Resumed && policy != nil && policy.RenderTemplates {
		s.stop()
		s.renderer = nil
	}
	if s.renderer == nil {
		if err := s.begin(start); err != nil {
			return lifecycle.Explain(err, failure(err))
		}
	}
	start.AtLaunch(func() error { return s.readVariables(start.Extras.Overrides) })
	if start.Resumed {
		return nil
	}
	return s.awaitFirstRender(ctx)
}

func failure(err error) *model.TaskEvent { return lifecycle.Fatal("Template failed: " + err.Error()) }

func (s *step) begin(start *setup.Start) error {
	r, err := newRenderer(s.config, s.task, start, s.sources.as(s.task.Alloc.Namespace, start.Identity, start.ConsulToken))
	if err != nil {
		return err
	}
	s.renderer = r
	s.stop = s.task.GoUntil(func(ctx context.Context) {
		if err := r.run(ctx); ctx.Err() == nil && err != nil {
			s.task.Note(ctx, failure(err)) // this calls off a start that is waiting
		}
	})
	return nil
}

func (s *step) awaitFirstRender(ctx context.Context) error {
	patience := time.NewTicker(missingPatience)
	defer patience.Stop()
	var told []string
	for {
		select {
		case <-s.renderer.complete:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		case <-patience.C:
		}
		if missing := s.renderer.missing.Load(); missing != nil && len(*missing) > 0 && !slices.Equal(*missing, told) {
			told = *missing
			s.task.Note(ctx, missingEvent(told))
		}
	}
}

func missingEvent(missing []string) *model.TaskEvent {
	const named, listed = 3, 50
	text := "Missing: " + strings.Join(missing[:min(len(missing), named)], ", ")
	details := map[string]string{}
	if len(missing) > named {
		text += fmt.Sprintf(", and %d more", len(missing)-named)
		details[model.DetailMissing] = strings.Join(missing[:min(len(missing), listed)], "\n")
	}
	return &model.TaskEvent{Type: model.EventTemplate, DisplayMessage: text, Details: details}
}

// readVariables adds the variables of the env files. One that the task has removed keeps its last values.
func (s *step) readVariables(into map[string]string) error {
	for _, t := range s.renderer.templates {
		if !t.spec.Envvars {
			continue
		}
		content, err := t.destination.Read()
		if err == nil {
			s.variables[t.spec.DestPath], err = envparse.Parse(bytes.NewReader(bytes.TrimPrefix(content, []byte("\ufeff"))))
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			err = t.blame(err)
			return lifecycle.Explain(err, lifecycle.Fatal("Template failed to read environment variables: "+err.Error()))
		}
		maps.Copy(into, s.variables[t.spec.DestPath])
	}
	return nil
}
