package config

import (
	"strings"
	"time"
)

func (c *Config) useDevConsul() {
	identity := func() *Identity { return &Identity{Audience: []string{"consul.io"}, TTL: Duration(time.Hour)} }
	c.Consuls = []Consul{{Name: defaultCluster, ServiceIdentity: identity(), TaskIdentity: identity()}}
}

func (v *validator) consul() {
	block := v.DefaultConsul()
	scheme, _, hasScheme := strings.Cut(block.Addr, "://")
	v.require(!hasScheme || scheme == "http" || scheme == "https" || scheme == "unix",
		"consul.address", "must be a host and port, or a URL that starts with http://, https:// or unix://")
	if id := block.ServiceIdentity; id != nil {
		v.require(len(id.Audience) > 0, "consul.service_identity.aud", "must name at least one audience")
	}
	if id := block.TaskIdentity; id != nil {
		v.require(id.Filepath == "" || id.File != nil && *id.File, "consul.task_identity.filepath", "needs file = true")
	}
}
