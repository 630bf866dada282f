package quote

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/shoenig/test"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/testhost"
)

func TestCommands(t *testing.T) {
	stop := Nomad("job stop -purge")
	for want, got := range map[string]string{
		"nomad job stop -purge web":                 stop.In("default").Line("web"),
		"nomad job stop -purge -namespace=team web": stop.In("team").Line("web"),
		"nomad job stop -purge '-a=b c' -- -web ''": stop.Option("a", "b c").Line("-web", ""),
		`nomad job stop -purge $'a\012b'`:           stop.Line("a\nb"),
	} {
		test.Eq(t, want, got)
	}
}

func TestOnlyTheDefaultNamespaceIsUnpinned(t *testing.T) {
	stop := Nomad("job stop")
	test.Eq(t, "nomad job stop -namespace=default web", stop.Pinned("default").Line("web"))
	test.Eq(t, "nomad job stop 'a  b'", Unpinned(stop.Pinned("default").Line("a  b")))
	for _, line := range []string{
		"", stop.Pinned("default2").Line("web"), stop.Pinned("team").Line("-namespace=default"), stop.Line("a -namespace=default b"),
	} {
		test.Eq(t, line, Unpinned(line))
	}
}

func TestAShellReadsBackEachArgument(t *testing.T) {
	bash := testhost.Program(t, "bash")
	for _, word := range []string{"plain", "", "a b", `it's "so"`, "$(echo x) `echo y` $HOME", "*;&|~#!", `\`, "é\x1b[2J'\\\n7", "\u202e"} {
		line := Nomad("").Line(word)
		must.False(t, strings.ContainsFunc(line, obeyed))
		out, err := exec.Command(bash, "-c", `nomad() { printf '%s:%s' "$#" "$1"; }; `+line).Output()
		must.NoError(t, err)
		test.Eq(t, "1:"+word, string(out))
	}
}
