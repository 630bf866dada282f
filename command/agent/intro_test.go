package agent

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/command/agent/config"
)

func TestWhereTheIntroductionTokenComesFrom(t *testing.T) {
	dir := t.TempDir()
	expect := func(want string, flag config.Secret) {
		t.Helper()
		got, err := introToken(flag, dir)
		must.NoError(t, err)
		must.Eq(t, want, string(got))
	}
	t.Setenv("NOMAD_CLIENT_INTRO_TOKEN", "")
	expect("", "")
	must.NoError(t, os.WriteFile(filepath.Join(dir, "intro_token.jwt"), []byte("\ufefffile\r\n"), 0o600))
	expect("file", "")
	expect("flag", "flag")
	t.Setenv("NOMAD_CLIENT_INTRO_TOKEN", "variable")
	expect("variable", "flag")
}
