package config

import (
	"net/url"
	"regexp"
	"slices"
	"time"
)

// EnabledVaults returns the vault blocks that are switched on.
func (c *Config) EnabledVaults() []Vault {
	return slices.DeleteFunc(slices.Clone(c.Vaults), func(v Vault) bool { return v.Enabled == nil || !*v.Enabled })
}

// useDevVault suits a Vault in development mode, after "nomad setup vault".
func (c *Config) useDevVault() {
	c.Vaults = []Vault{{
		Name: defaultCluster, Enabled: new(true), Addr: "http://localhost:8200",
		DefaultIdentity: &Identity{Audience: []string{"vault.io"}, TTL: Duration(time.Hour)},
	}}
}

func (v *validator) vaults() {
	validName := regexp.MustCompile(`^[a-zA-Z0-9_-]{1,122}$`)
	for _, block := range v.EnabledVaults() {
		v.require(validName.MatchString(block.Name), "vault.name", "%q must be 1 to 122 letters, digits, - or _", block.Name)
		if block.Addr != "" && v.Client.Enabled {
			address, err := url.Parse(block.Addr)
			v.require(err == nil && slices.Contains([]string{"http", "https", "unix"}, address.Scheme),
				"vault.address", "must be a URL that starts with http://, https:// or unix://")
		}
		if id := block.DefaultIdentity; id != nil {
			v.require(id.Filepath == "" || id.File != nil && *id.File, "vault.default_identity.filepath", "needs file = true")
		}
	}
	v.within("client.template.vault_retry.attempts", v.Client.TemplateConfig.VaultRetry.Attempts, 0, unbounded)
}
