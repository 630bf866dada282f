package complete

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/drover-sched/drover/command/cmd"
)

// hook matches a line that has bash or zsh ask any binary about nomad, so it finds Nomad's too.
const hook = `(?m)^complete (-o nospace )?-C .* nomad\r?(\n|\z)`

const (
	zshPrelude = "autoload -U +X bashcompinit && bashcompinit\n"
	fishScript = `function __complete_nomad
    set -lx COMP_LINE (commandline -cp)
    %s | string unescape
end
complete -f -c nomad -a "(__complete_nomad)"
`
)

// startup is where a user's shells are set up. None of the files need exist.
type startup struct {
	bash         []string // the first that exists is the one to add to
	zsh, fishDir string
}

func findStartup() (startup, error) {
	home, err := os.UserHomeDir()
	s := startup{
		zsh:     filepath.Join(cmp.Or(os.Getenv("ZDOTDIR"), home), ".zshrc"),
		fishDir: filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "fish"),
	}
	for _, name := range []string{".bashrc", ".bash_profile", ".bash_login", ".profile"} {
		s.bash = append(s.bash, filepath.Join(home, name))
	}
	return s, err
}

func (s startup) fish() string { return filepath.Join(s.fishDir, "completions", "nomad.fish") }

// Install implements [cmd.Shell], for each of bash, zsh and fish that the user has settings for.
func (Shell) Install(env *cmd.Env) error {
	s, err := findStartup()
	if err != nil {
		return err
	}
	binary, err := os.Executable()
	if err != nil {
		return err
	}
	command := cmd.ShellWords(binary)
	line := "-C " + cmd.ShellWords(command) + " nomad\n" // the shell reads the command twice
	additions := [][2]string{}
	if i := slices.IndexFunc(s.bash, exists); i >= 0 {
		additions = append(additions, [2]string{s.bash[i], "complete " + line})
	}
	if exists(s.zsh) {
		additions = append(additions, [2]string{s.zsh, zshPrelude + "complete -o nospace " + line})
	}
	if exists(s.fishDir) {
		additions = append(additions, [2]string{s.fish(), fmt.Sprintf(fishScript, command)})
	}
	if len(additions) == 0 {
		return fmt.Errorf("Found no shell to set up: none of %s, %s and %s exists", s.bash[0], s.zsh, s.fishDir)
	}
	var errs []error
	for _, addition := range additions {
		err := add(addition[0], addition[1])
		if errs = append(errs, err); err == nil {
			env.Printf("Added completion to %s", addition[0])
		}
	}
	return errors.Join(errs...)
}

func add(path, text string) error {
	old, err := os.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = os.MkdirAll(filepath.Dir(path), 0o755)
	case regexp.MustCompile(hook).Match(old) || strings.Contains(string(old), "__complete_nomad"):
		return fmt.Errorf("Completion is already installed in %s", path)
	case len(old) > 0 && old[len(old)-1] != '\n':
		text = "\n" + text
	}
	if err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}

// Uninstall implements [cmd.Shell]. It leaves zsh's prelude, which other programs may rely on.
func (Shell) Uninstall(env *cmd.Env) error {
	s, err := findStartup()
	if err != nil {
		return err
	}
	var errs []error
	removed := func(path string, err error) {
		if errs = append(errs, err); err == nil {
			env.Printf("Removed completion from %s", path)
		}
	}
	pattern := regexp.MustCompile(hook)
	for _, path := range append(s.bash, s.zsh) {
		if old, err := os.ReadFile(path); pattern.Match(old) && err == nil {
			removed(path, rewrite(path, pattern.ReplaceAll(old, nil)))
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			errs = append(errs, err)
		}
	}
	if exists(s.fish()) {
		removed(s.fish(), os.Remove(s.fish()))
	}
	if len(errs) == 0 {
		return errors.New("Completion is not installed")
	}
	return errors.Join(errs...)
}

// rewrite shortens a file in place, which keeps its owner, mode and links, and needs no room on the disk.
func rewrite(path string, text []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	if _, err = file.Write(text); err == nil {
		err = file.Truncate(int64(len(text)))
	}
	return errors.Join(err, file.Close())
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
