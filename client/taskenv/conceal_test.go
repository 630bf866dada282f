package taskenv

import (
	"fmt"
	"io"
	"testing"

	"github.com/shoenig/test/must"
)

func TestConcealPutsReferencesBack(t *testing.T) {
	env := Env{secrets: map[string]string{"secret.db.user": "open", "secret.db.password": `open "sesame"`, "secret.db.shard": "1"}}
	err := env.Conceal(fmt.Errorf("1: open, %q, /open%%20%%22sesame%%22: %w", `open "sesame"`, io.EOF))
	must.EqError(t, err, `1: ${secret.db.user}, "${secret.db.password}", /${secret.db.password}: EOF`)
	must.ErrorIs(t, err, io.EOF)
	must.NoError(t, env.Conceal(nil))
}
