package agent

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/drover-sched/drover/command/agent/config"
	"github.com/drover-sched/drover/internal/model"
)

// introToken returns the client's introduction token, or "". As in Nomad, the variable overrides the flag, and both the file.
func introToken(flag config.Secret, stateDir string) (model.Credential, error) {
	token := cmp.Or(os.Getenv("NOMAD_CLIENT_INTRO_TOKEN"), string(flag))
	if token == "" {
		text, err := os.ReadFile(filepath.Join(stateDir, "intro_token.jwt"))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", fmt.Errorf("cannot read the introduction token: %w", err)
		}
		token = string(text)
	}
	return model.Credential(strings.Trim(token, "\ufeff \t\r\n")), nil
}
