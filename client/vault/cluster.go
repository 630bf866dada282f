// Package vault is a client's side of HashiCorp Vault: what the node says about
// it, the token of each task, and the secrets and leases that a token gives.
package vault

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/vault/api"

	"github.com/drover-sched/drover/client/allocdir"
	"github.com/drover-sched/drover/internal/model"
)

const (
	defaultAddress  = "https://vault.service.consul:8200"
	defaultAuthPath = "jwt-nomad"
	requestTimeout  = 30 * time.Second
)

// Config is one vault block of the agent. All but Name may be left empty.
type Config struct {
	Name, Address, Namespace string
	// AuthPath is where the JWT auth method is mounted.
	AuthPath string
	// Role is for the tasks that name none. Without one, the auth method picks.
	Role string
	TLS  TLS
}

// TLS says how to verify Vault, and which certificate to show it.
type TLS = api.TLSConfig

// Cluster is one Vault. Its sessions share their connections.
type Cluster struct {
	config Config
	client *api.Client
}

// NewCluster contacts nothing.
func NewCluster(config Config) (*Cluster, error) {
	config.Address = cmp.Or(config.Address, defaultAddress)
	config.AuthPath = cmp.Or(strings.Trim(config.AuthPath, "/"), defaultAuthPath)
	settings := api.DefaultConfig()
	settings.Address, settings.AgentAddress = config.Address, ""
	settings.Timeout, settings.MaxRetries = requestTimeout, 0 // callers retry, each by its own rule
	if err := cmp.Or(settings.Error, settings.ConfigureTLS(&config.TLS)); err != nil {
		return nil, err
	}
	client, err := api.NewClient(settings)
	if err != nil {
		return nil, err
	}
	c := &Cluster{config: config, client: client}
	c.client, err = c.clientIn("")
	return c, err
}

// clientIn returns a client that has neither the token nor the namespace of the agent's environment.
func (c *Cluster) clientIn(namespace string) (*api.Client, error) {
	client, err := c.client.Clone()
	if err != nil {
		return nil, err
	}
	client.ClearToken()
	if client.ClearNamespace(); namespace != "" {
		client.SetNamespace(namespace)
	}
	return client, nil
}

// sighting is what a Vault last said of itself.
type sighting struct {
	Address    string
	Attributes map[string]string
}

// Fingerprint returns a function that gives the node's attributes for this Vault.
//
// Once Vault has been seen they outlast its outages, and, in a file in stateDir,
// the agent's restarts: a node that lost them would no longer suit the tasks that it runs.
func (c *Cluster) Fingerprint(stateDir string, logger hclog.Logger) func(context.Context) map[string]string {
	file := allocdir.File{Path: filepath.Join(stateDir, "vault-"+c.config.Name+".json")}
	var last sighting
	if kept, err := os.ReadFile(file.Path); err != nil || json.Unmarshal(kept, &last) != nil || last.Address != c.config.Address {
		last = sighting{Address: c.config.Address}
	}
	wasUp := true
	return func(ctx context.Context) map[string]string {
		found, err := c.describe(ctx)
		switch {
		case err != nil && wasUp:
			logger.Warn("Vault is not available", "cluster", c.config.Name, "error", err)
		case err == nil && !wasUp:
			logger.Info("Vault is available", "cluster", c.config.Name)
		}
		if wasUp = err == nil; wasUp && !maps.Equal(found, last.Attributes) {
			last.Attributes = found
			content, err := json.Marshal(last)
			if err := cmp.Or(err, file.Replace(content, 0o600, allocdir.Agent)); err != nil {
				logger.Warn("cannot store Vault's fingerprint", "error", err)
			}
		}
		return last.Attributes
	}
}

func (c *Cluster) describe(ctx context.Context) (map[string]string, error) {
	health, err := c.client.Sys().HealthWithContext(ctx)
	if err != nil {
		return nil, explain(err)
	} else if health.Sealed || !health.Initialized {
		return nil, errors.New("it is sealed")
	}
	attributes := map[string]string{}
	for fact, value := range map[string]string{
		"accessible": "true", "version": strings.TrimPrefix(health.Version, "Vault "),
		"cluster_id": health.ClusterID, "cluster_name": health.ClusterName,
	} {
		attributes[model.VaultAttribute(c.config.Name, fact)] = value
	}
	return attributes, nil
}

var (
	// ErrRefused marks an answer that a Vault in good health gave, and would give again. Any other error is an outage.
	ErrRefused = errors.New("Vault refused")
	// ErrMissing marks a path that holds nothing.
	ErrMissing = errors.New("no secret exists")
)

// Outage reports whether an error says nothing about the request.
func Outage(err error) bool {
	return err != nil && !errors.Is(err, ErrRefused) && !errors.Is(err, ErrMissing)
}

// explain puts an answer of Vault's on one line, and marks a refusal.
func explain(err error) error {
	answer, ok := errors.AsType[*api.ResponseError](err)
	if !ok {
		return err
	}
	_, path, _ := strings.Cut(answer.URL, "/v1/")
	text := fmt.Sprintf("%s %s (%d): %s", answer.HTTPMethod, path, answer.StatusCode,
		strings.Join(strings.Fields(strings.Join(answer.Errors, "; ")), " "))
	switch answer.StatusCode {
	case http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusMethodNotAllowed:
		if !answer.RawError { // else it comes from a proxy, which may have lost its Vault
			return fmt.Errorf("%w %s", ErrRefused, text)
		}
	}
	return errors.New("Vault could not answer " + text)
}
