package agent

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/drover-sched/drover/client"
	"github.com/drover-sched/drover/client/vault"
	"github.com/drover-sched/drover/command/agent/config"
	"github.com/drover-sched/drover/internal/model"
)

const vaultProbePeriod = 5 * time.Second

// addVaults gives a client the Vault clusters that are enabled, and their probes.
func addVaults(to *client.Config, c *config.Config, logger hclog.Logger) error {
	to.Vaults = map[string]*vault.Cluster{}
	for _, from := range c.EnabledVaults() {
		cluster, err := vault.NewCluster(vault.Config{
			Name: from.Name, Address: from.Addr, Namespace: from.Namespace, AuthPath: from.JWTAuthBackendPath, Role: from.Role,
			TLS: vault.TLS{
				CACert: from.TLSCaFile, CAPath: from.TLSCaPath, ClientCert: from.TLSCertFile, ClientKey: from.TLSKeyFile,
				TLSServerName: from.TLSServerName, Insecure: valueOr(from.TLSSkipVerify, false),
			},
		})
		if err != nil {
			return fmt.Errorf("the vault block %q: %w", from.Name, err)
		}
		to.Vaults[from.Name] = cluster
		if !slices.Contains(listOption(c, "fingerprint.denylist", "fingerprint.blacklist"), "vault") {
			look := cluster.Fingerprint(to.StateDir, logger)
			to.Probes = append(to.Probes, client.Probe{
				Period: vaultProbePeriod, Look: func(ctx context.Context) client.Finding { return client.Finding{Attributes: look(ctx)} },
			})
		}
	}
	return nil
}

// vaultsForServer returns the Vault clusters that jobs may use.
func vaultsForServer(c *config.Config) map[string]model.VaultCluster {
	clusters := map[string]model.VaultCluster{}
	for _, from := range c.EnabledVaults() {
		var to model.VaultCluster
		if id := from.DefaultIdentity; id != nil {
			to.ExtraClaims = id.ExtraClaims
			to.DefaultIdentity = workloadIdentity(id)
		}
		clusters[from.Name] = to
	}
	return clusters
}
