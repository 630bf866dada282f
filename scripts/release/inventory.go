package main

import (
	"bytes"
	"debug/buildinfo"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	cdx "github.com/CycloneDX/cyclonedx-go"
)

const noticesName = "THIRD-PARTY-LICENSES"

var licenceFile = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice|unlicense|patents)`)

// dependency is a module that a binary holds, or Go's own library.
type dependency struct{ path, version, dir string }

// writeInventory writes the SBOM of the target's binary to path, and the licences beside the binary.
func (r release) writeInventory(t target, path string) error {
	dependencies, err := dependenciesOf(t.path("nomad"))
	if err != nil {
		return err
	}
	own, ownErr := os.ReadFile("LICENSE")
	notices, noticesErr := noticesOf(dependencies)
	sbom, sbomErr := r.sbom(dependencies)
	if err := errors.Join(ownErr, noticesErr, sbomErr); err != nil {
		return err
	}
	return errors.Join(replaceFile(t.path("LICENSE"), own), replaceFile(t.path(noticesName), notices), replaceFile(path, sbom))
}

func dependenciesOf(binary string) ([]dependency, error) {
	info, err := buildinfo.ReadFile(binary)
	if err != nil {
		return nil, err
	}
	args := []string{"list", "-m", "-f", "{{.Dir}}"}
	for _, linked := range info.Deps {
		args = append(args, linked.Path)
	}
	dirs, dirsErr := output(nil, "go", args...)
	goRoot, goRootErr := output(nil, "go", "env", "GOROOT")
	if err := errors.Join(dirsErr, goRootErr); err != nil {
		return nil, err
	}
	all := []dependency{{"stdlib", info.GoVersion, goRoot}}
	for i, dir := range strings.Split(dirs, "\n") {
		all = append(all, dependency{info.Deps[i].Path, info.Deps[i].Version, dir})
	}
	return all, nil
}

// noticesOf refuses a dependency without a licence, which may not be passed on.
func noticesOf(dependencies []dependency) (notices []byte, err error) {
	for _, d := range dependencies {
		files, err := os.ReadDir(d.dir)
		if err != nil {
			return nil, err
		}
		before := len(notices)
		for _, file := range files {
			if file.IsDir() || !licenceFile.MatchString(file.Name()) {
				continue
			}
			text, err := os.ReadFile(filepath.Join(d.dir, file.Name()))
			if err != nil {
				return nil, err
			}
			notices = fmt.Appendf(notices, "==== %s %s: %s ====\n\n%s\n", d.path, d.version, file.Name(), text)
		}
		if len(notices) == before {
			return nil, fmt.Errorf("%s %s has no licence file", d.path, d.version)
		}
	}
	return notices, nil
}

func (r release) sbom(dependencies []dependency) ([]byte, error) {
	component := func(kind cdx.ComponentType, name, version string) cdx.Component {
		url := "pkg:golang/" + name + "@" + strings.ReplaceAll(version, "+", "%2B")
		return cdx.Component{BOMRef: url, PackageURL: url, Type: kind, Name: name, Version: version}
	}
	var libraries []cdx.Component
	for _, d := range dependencies {
		libraries = append(libraries, component(cdx.ComponentTypeLibrary, d.path, d.version))
	}
	bom := cdx.NewBOM()
	bom.Components = &libraries
	bom.Metadata = &cdx.Metadata{
		Timestamp: r.time.Format(time.RFC3339),
		Component: new(component(cdx.ComponentTypeApplication, module, "v"+string(r.version))),
	}
	var out bytes.Buffer
	err := cdx.NewBOMEncoder(&out, cdx.BOMFileFormatJSON).SetPretty(true).Encode(bom)
	return out.Bytes(), err
}
