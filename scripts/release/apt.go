package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"

	"github.com/blakesmith/ar"
)

var aptArchitectures = []string{"amd64", "arm64"}

// writeApt writes a suite for each channel. Both name the packages where they lie.
func (c channel) writeApt(x index, now time.Time) error {
	for _, e := range x.offered(candidate) { // what is listed is signed anew, so it must be what was published
		if sums, err := checkSums(c.path(releasePath(e.version)), c.key); err != nil || sums != e.sums {
			return errors.Join(fmt.Errorf("%s has changed since it was published: put it back, or withdraw it", e.version), err)
		}
	}
	for _, suite := range []standing{stable, candidate} {
		dir := "dists/" + string(suite) + "/"
		release := fmt.Sprintf("Origin: Drover\nSuite: %s\nCodename: %[1]s\nDate: %s\nArchitectures: %s\nComponents: main\nSHA256:\n",
			suite, now.UTC().Format(time.RFC1123), strings.Join(aptArchitectures, " "))
		for _, arch := range aptArchitectures {
			name := "main/binary-" + arch + "/Packages"
			list, err := c.aptPackages(x.offered(suite), arch)
			if err != nil {
				return err
			}
			if err := replaceFile(c.path(dir+name), list); err != nil {
				return err
			}
			release += fmt.Sprintf(" %s %d %s\n", digest(list), len(list), name)
		}
		sealed, err := c.key.seal(release)
		if err != nil {
			return err
		}
		if err := replaceFile(c.path(dir+"InRelease"), sealed); err != nil {
			return err
		}
	}
	return nil
}

func (c channel) aptPackages(offered index, arch string) (list []byte, err error) {
	for _, e := range offered {
		name := releasePath(e.version) + "/" + packageName(e.version, arch, "deb")
		deb, err := os.ReadFile(c.path(name))
		if errors.Is(err, fs.ErrNotExist) { // it was built for other platforms
			continue
		} else if err != nil {
			return nil, err
		}
		control, err := controlOf(deb)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		list = fmt.Appendf(list, "%s\nFilename: %s\nSize: %d\nSHA256: %s\n\n", bytes.TrimSpace(control), name, len(deb), digest(deb))
	}
	return list, nil
}

func controlOf(deb []byte) ([]byte, error) {
	members := ar.NewReader(bytes.NewReader(deb))
	for name := ""; name != "control.tar.gz"; {
		header, err := members.Next()
		if err != nil {
			return nil, err
		}
		name = header.Name
	}
	unzipped, err := gzip.NewReader(members)
	if err != nil {
		return nil, err
	}
	for files := tar.NewReader(unzipped); ; {
		header, err := files.Next()
		if err != nil {
			return nil, err
		}
		if path.Clean(header.Name) == "control" {
			return io.ReadAll(files)
		}
	}
}
