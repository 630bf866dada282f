package e2e

import (
	"fmt"
	"testing"

	"github.com/drover-sched/drover/e2e/harness"
)

// secureCluster has ACLs and mutual TLS, and a management token in the hands of each agent's user.
type secureCluster struct {
	t       *testing.T
	ca      harness.Authority
	servers []*harness.Agent
}

// newSecureCluster starts servers of a binary, or of the one under test.
func newSecureCluster(t *testing.T, binary string, count int, config string) *secureCluster {
	c := &secureCluster{t: t, ca: harness.NewAuthority(t)}
	for range count {
		c.servers = append(c.servers, harness.New(t, harness.Options{Server: true, Expect: count, Binary: binary, Config: aclsOn + briskHeartbeats + config}))
	}
	for _, server := range c.servers {
		for _, peer := range without(c.servers, server) {
			server.Join = append(server.Join, peer.SerfAddr)
		}
		server.UseTLS(c.ca)
		server.Launch()
	}
	first := c.servers[0]
	first.Bootstrap()
	for _, server := range c.servers {
		server.UseToken(first.Token)
	}
	harness.WaitForText(t, `"kid"`, func() string {
		_, keys := first.HTTP("GET", "/.well-known/jwks.json", "")
		return keys
	})
	return c
}

func (c *secureCluster) addClient(binary, config string) *harness.Agent {
	client := harness.New(c.t, harness.Options{Client: true, Binary: binary, Config: aclsOn + config})
	for _, server := range c.servers {
		client.Join = append(client.Join, server.RPCAddr)
	}
	client.UseTLS(c.ca)
	client.UseToken(c.servers[0].Token)
	client.Start()
	return client
}

// waitForProduct waits until the servers know a client as Drover's, or as Nomad's.
func waitForProduct(t *testing.T, client *harness.Agent, drover bool) {
	t.Helper()
	harness.Eventually(t, client.Name+" has registered again", func() error {
		if version := nodeOf(t, client).Attributes["drover.version"]; (version != "") != drover {
			return fmt.Errorf("its drover.version is %q", version)
		}
		return nil
	})
}
