package debug

import (
	"archive/tar"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/drover-sched/drover/command/cmd"
)

// bundle is the directory that a capture fills. Only its owner can read it.
type bundle struct {
	env          *cmd.Env
	parent, name string
	verbose      bool

	mu       sync.Mutex // guards the rest, and the terminal
	files    []string
	reported map[string]bool // errors, each of which is shown once
	lost     error           // the first failure to make a file
}

// newBundle makes the directory within parent, or else within a temporary one.
func newBundle(env *cmd.Env, parent, name string, verbose bool) (_ *bundle, err error) {
	if parent == "" {
		parent, err = os.MkdirTemp(".", name+".part")
	} else {
		err = os.MkdirAll(parent, 0o755)
	}
	if err == nil {
		err = os.Mkdir(filepath.Join(parent, name), 0o700)
	}
	if err != nil {
		return nil, fmt.Errorf("Error creating the output directory: %w", err)
	}
	return &bundle{env: env, parent: parent, name: name, verbose: verbose, reported: map[string]bool{}}, nil
}

func (b *bundle) say(format string, args ...any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.env.Printf(format, args...)
}

// write makes a file. If fill fails, the file ends with its error.
func (b *bundle) write(name string, fill func(io.Writer) error) {
	path := filepath.Join(b.parent, b.name, name)
	var failure error
	err := os.MkdirAll(filepath.Dir(path), 0o700)
	if err == nil {
		err = createFile(path, func(out io.Writer) error {
			if failure = fill(out); failure == nil {
				return nil
			}
			return json.NewEncoder(out).Encode(struct{ Error string }{failure.Error()})
		})
	}

	b.mu.Lock()
	defer b.mu.Unlock()
	b.files = append(b.files, name)
	if b.lost == nil {
		b.lost = err
	}
	if failure != nil && (b.verbose || !b.reported[failure.Error()]) {
		b.reported[failure.Error()] = true
		b.env.Err.Printf("Cannot capture %s: %v", name, failure)
	} else if b.verbose {
		b.env.Printf("    Wrote %s", name)
	}
}

func (b *bundle) writeJSON(name string, get func() (any, error)) {
	b.write(name, func(out io.Writer) error {
		value, err := get()
		if err != nil {
			return err
		}
		return json.NewEncoder(out).Encode(value)
	})
}

// createFile never replaces one.
func createFile(path string, fill func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(fill(file), file.Close())
}

// finish adds the indexes, and turns the directory into an archive if asked. After an error the directory stays.
func (b *bundle) finish(archive bool) error {
	files, dir := slices.Sorted(slices.Values(b.files)), filepath.Join(b.parent, b.name)
	b.writeJSON("index.json", func() (any, error) { return files, nil })
	b.write("index.html", func(out io.Writer) error {
		page := "<!doctype html>\n<title>" + b.name + "</title>\n<ul>\n"
		for _, file := range files {
			page += `<li><a href="` + html.EscapeString((&url.URL{Path: file}).EscapedPath()) + `">` + html.EscapeString(file) + "</a>\n"
		}
		_, err := io.WriteString(out, page+"</ul>\n")
		return err
	})
	switch {
	case b.lost != nil:
		return fmt.Errorf("The capture in %s is incomplete: %w", dir, b.lost)
	case !archive:
		b.say("Created debug directory: %s", dir)
		return nil
	}
	err := createFile(b.name+".tar.gz", func(out io.Writer) error {
		zipped := gzip.NewWriter(out)
		packed := tar.NewWriter(zipped)
		return errors.Join(packed.AddFS(os.DirFS(b.parent)), packed.Close(), zipped.Close())
	})
	if err != nil {
		return fmt.Errorf("Error creating the archive, so the capture stays in %s: %w", dir, err)
	}
	b.say("Created debug archive: %s.tar.gz", b.name)
	return os.RemoveAll(b.parent)
}
