package main

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

const module = "github.com/drover-sched/drover"

// release is one in the making. Its files depend only on the commit, the version and Go's version.
type release struct {
	dir      string
	version  version
	revision string
	time     time.Time // the commit's
}

// target is a platform's files, on their way into an archive and packages.
type target struct {
	os, arch string
	dir      string
}

func (t target) path(name string) string { return filepath.Join(t.dir, name) }

// documents go wherever the binary goes.
var documents = []string{"LICENSE", noticesName}

func build(dist string, v version, platforms []string, key signingKey) error {
	if dist == "" || len(platforms) == 0 {
		return errors.New("DIST and PLATFORMS must not be empty")
	}
	r, err := describe(v)
	if err != nil {
		return err
	}
	r.dir = filepath.Join(dist, "."+string(v)+".partial")
	if err := errors.Join(os.RemoveAll(r.dir), os.MkdirAll(r.dir, 0o755)); err != nil {
		return err
	}
	defer os.RemoveAll(r.dir)
	for _, platform := range platforms {
		fmt.Println("building", v, "for", platform)
		if err := r.buildFor(platform); err != nil {
			return fmt.Errorf("%s: %w", platform, err)
		}
	}
	if err := writeSums(r.dir, key); err != nil {
		return err
	}
	final := filepath.Join(dist, string(v))
	if err := os.RemoveAll(final); err != nil {
		return err
	}
	return os.Rename(r.dir, final)
}

func describe(v version) (release, error) {
	r := release{version: v}
	revision, revisionErr := output(nil, "git", "describe", "--always", "--dirty", "--abbrev=12", "--exclude=*")
	committed, committedErr := output(nil, "git", "log", "-1", "--format=%ct")
	if err := errors.Join(revisionErr, committedErr); err != nil {
		return r, fmt.Errorf("a release is built from a git checkout: %w", err)
	}
	seconds, err := strconv.ParseInt(committed, 10, 64)
	r.revision, r.time = revision, time.Unix(seconds, 0).UTC()
	return r, err
}

func output(env []string, program string, args ...string) (string, error) {
	cmd := exec.Command(program, args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), env...), os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w", program, args[0], err)
	}
	return strings.TrimSpace(string(out)), nil
}

func (r release) buildFor(platform string) (err error) {
	var t target
	t.os, t.arch, _ = strings.Cut(platform, "/")
	if t.os == "" || t.arch == "" {
		return errors.New("a platform is written as in linux/amd64")
	}
	if t.dir, err = os.MkdirTemp("", "release"); err != nil {
		return err
	}
	defer os.RemoveAll(t.dir)
	env := []string{"GOOS=" + t.os, "GOARCH=" + t.arch, "CGO_ENABLED=0", "GOFLAGS=-mod=readonly", "GOWORK=off", "GOAMD64=v1", "GOARM64=v8.0"}
	ldflags := fmt.Sprintf("-s -w -X %[1]s/internal/version.Drover=%[2]s -X %[1]s/internal/version.Revision=%[3]s", module, r.version, r.revision)
	if _, err := output(env, "go", "build", "-trimpath", "-buildvcs=false", "-ldflags", ldflags, "-o", t.path("nomad"), "."); err != nil {
		return err
	}
	base := filepath.Join(r.dir, fmt.Sprintf("nomad_%s_%s_%s", r.version, t.os, t.arch))
	if err := r.writeInventory(t, base+".cdx.json"); err != nil {
		return err
	}
	if err := r.writeArchive(t, base+".zip"); err != nil || t.os != "linux" {
		return err
	}
	return r.writePackages(t)
}

func (r release) writeArchive(t target, path string) error {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	add := func(name string, mode fs.FileMode) error {
		content, err := os.ReadFile(t.path(name))
		if err != nil {
			return err
		}
		header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: r.time}
		header.SetMode(mode)
		file, err := archive.CreateHeader(header)
		if err == nil {
			_, err = file.Write(content)
		}
		return err
	}
	err := add("nomad", 0o755)
	for _, name := range documents {
		err = errors.Join(err, add(name, 0o644))
	}
	if err := errors.Join(err, archive.Close()); err != nil {
		return err
	}
	return replaceFile(path, out.Bytes())
}
