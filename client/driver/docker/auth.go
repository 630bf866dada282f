package docker

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/distribution/reference"
	"github.com/moby/moby/api/pkg/authconfig"
	"github.com/moby/moby/api/types/registry"
)

const (
	hubDomain = "docker.io"
	// hubServer is the name under which Docker keeps the credentials for hubDomain.
	hubServer = "https://index.docker.io/v1/"
)

// registryAuth returns the credentials for a pull, as the engine takes them, or "" if there are none.
// The first source that has any decides: the job, the agent's Docker config file, the agent's helper.
func registryAuth(ctx context.Context, config Config, request imageRequest) (string, error) {
	var none registry.AuthConfig
	var err error
	job, domain := request.auth, reference.Domain(request.image)
	auth := registry.AuthConfig{Username: job.Username, Password: job.Password}
	if auth == none && config.AuthFile != "" {
		auth, err = authFromFile(ctx, config.AuthFile, domain)
	}
	if auth == none && err == nil && config.AuthHelper != "" {
		auth, err = authFromHelper(ctx, config.AuthHelper, domain)
	}
	if auth == none || err != nil {
		return "", err
	}
	auth.ServerAddress = job.ServerAddress
	return authconfig.Encode(auth)
}

// authFile is the part of a Docker config file that concerns registries.
type authFile struct {
	Auths       map[string]registry.AuthConfig `json:"auths"`
	CredHelpers map[string]string              `json:"credHelpers"`
	CredsStore  string                         `json:"credsStore"`
}

func authFromFile(ctx context.Context, path, domain string) (auth registry.AuthConfig, err error) {
	text, err := readSmallFile(path)
	if err != nil {
		return auth, err
	}
	var file authFile
	if json.Unmarshal(text, &file) != nil { // its error may quote a password
		return auth, fmt.Errorf("%q is not a Docker config file", path)
	}
	if helper := entryFor(file.CredHelpers, domain); helper != "" {
		return authFromHelper(ctx, helper, domain)
	}
	auth = entryFor(file.Auths, domain)
	if auth.Auth != "" {
		pair, err := base64.StdEncoding.DecodeString(strings.TrimSpace(auth.Auth))
		user, password, ok := strings.Cut(string(pair), ":")
		if err != nil || !ok {
			return auth, fmt.Errorf("in %q, the auth of %s is not user:password in base64", path, domain)
		}
		auth.Auth, auth.Username, auth.Password = "", user, password
	}
	if auth.ServerAddress = ""; auth == (registry.AuthConfig{}) && file.CredsStore != "" {
		return authFromHelper(ctx, file.CredsStore, domain)
	}
	return auth, nil
}

// entryFor finds a registry's entry, whose key may be a URL.
func entryFor[V any](entries map[string]V, domain string) (entry V) {
	if entry, ok := entries[domain]; ok {
		return entry
	}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		host := strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(key)), "https://"), "http://")
		host, _, _ = strings.Cut(host, "/")
		if strings.EqualFold(host, domain) || domain == hubDomain && (host == "index."+hubDomain || host == "registry-1."+hubDomain) {
			return entries[key]
		}
	}
	return entry
}

// authFromHelper speaks Docker's protocol for credential helpers. No error quotes a helper's output, which may hold a secret.
func authFromHelper(ctx context.Context, helper, domain string) (auth registry.AuthConfig, err error) {
	if domain == hubDomain {
		domain = hubServer
	}
	program := "docker-credential-" + helper
	cmd := exec.CommandContext(ctx, program, "get")
	cmd.Stdin, cmd.WaitDelay = strings.NewReader(domain), time.Second
	out, err := cmd.Output()
	if bytes.HasPrefix(out, []byte("credentials not found")) {
		return auth, nil
	} else if err != nil {
		return auth, fmt.Errorf("%s: %w", program, err)
	}
	var answer struct{ Username, Secret string }
	if json.Unmarshal(out, &answer) != nil {
		return auth, fmt.Errorf("%s did not answer with credentials in JSON", program)
	}
	if answer.Username == "<token>" {
		return registry.AuthConfig{IdentityToken: answer.Secret}, nil
	}
	return registry.AuthConfig{Username: answer.Username, Password: answer.Secret}, nil
}
