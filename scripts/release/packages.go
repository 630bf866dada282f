package main

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/goreleaser/nfpm/v2"
	"github.com/goreleaser/nfpm/v2/deb"
	"github.com/goreleaser/nfpm/v2/files"
	"github.com/goreleaser/nfpm/v2/rpm"
)

//go:embed files
var embedded embed.FS

func embeddedFile(name string) []byte {
	content, err := embedded.ReadFile("files/" + name)
	if err != nil {
		panic(err)
	}
	return content
}

// script returns an embedded file whole: a script runs where the file that it sources is not.
func script(name string) []byte {
	return bytes.Replace(embeddedFile(name), []byte(". ./datadir.sh\n"), embeddedFile("datadir.sh"), 1)
}

func packageName(v version, arch, format string) string {
	return fmt.Sprintf("drover_%s_%s.%s", v, arch, format)
}

func (r release) writePackages(t target) error {
	for _, name := range []string{"preinstall.sh", "postinstall.sh", "preremove.sh", "nomad.service", "nomad.hcl"} {
		if err := replaceFile(t.path(name), script(name)); err != nil {
			return err
		}
	}
	var errs []error
	for format, packager := range map[string]nfpm.Packager{"deb": deb.Default, "rpm": rpm.DefaultRPM} {
		var out bytes.Buffer
		if err := packager.Package(r.packageInfo(t), &out); err != nil {
			return fmt.Errorf("making the %s: %w", format, err)
		}
		errs = append(errs, replaceFile(filepath.Join(r.dir, packageName(r.version, t.arch, format)), out.Bytes()))
	}
	return errors.Join(errs...)
}

// packageInfo claims no file in /etc/nomad.d, so that no package manager replaces or removes one there.
func (r release) packageInfo(t target) *nfpm.Info {
	place := func(name, dir string, mode fs.FileMode) *files.Content {
		return &files.Content{Source: t.path(name), Destination: dir + "/" + name, FileInfo: &files.ContentFileInfo{Mode: mode, MTime: r.time}}
	}
	contents := files.Contents{
		place("nomad", "/usr/bin", 0o755),
		place("nomad.service", "/usr/lib/systemd/system", 0o644),
		place("nomad.hcl", "/usr/share/drover", 0o644),
	}
	for _, name := range documents {
		contents = append(contents, place(name, "/usr/share/doc/drover", 0o644))
	}
	return nfpm.WithDefaults(&nfpm.Info{
		Name: "drover", Version: string(r.version), Arch: t.arch, Platform: t.os, MTime: r.time,
		Section: "admin", License: "MPL-2.0", Maintainer: "The Drover project",
		Description: "Workload orchestrator that takes the place of Nomad 1.11",
		Overridables: nfpm.Overridables{
			Provides: []string{"nomad"}, Conflicts: []string{"nomad"}, Replaces: []string{"nomad"},
			Contents: contents,
			Scripts:  nfpm.Scripts{PreInstall: t.path("preinstall.sh"), PostInstall: t.path("postinstall.sh"), PreRemove: t.path("preremove.sh")},
			RPM:      nfpm.RPM{BuildHost: "localhost"},
		},
	})
}
