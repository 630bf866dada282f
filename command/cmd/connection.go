package cmd

import (
	"cmp"

	"github.com/hashicorp/nomad/api"
)

// connection holds the general options that say how to reach an agent.
type connection struct {
	address, region, namespace, token string
	tls                               api.TLSConfig
}

func (c *connection) declare(f *Flags) {
	f.StringVar(&c.address, "address", "", "The agent's `url`. Default: NOMAD_ADDR, or else http://127.0.0.1:4646.")
	f.StringVar(&c.region, "region", "", "The `region` to ask. Default: NOMAD_REGION, or else the agent's.")
	f.StringVar(&c.namespace, "namespace", "", "The `namespace` to act in, or * to search all. Default: NOMAD_NAMESPACE, or else \"default\".")
	f.StringVar(&c.token, "token", "", "The `secret` ID of an ACL token. Default: NOMAD_TOKEN.")
	f.StringVar(&c.tls.CACert, "ca-cert", "", "A PEM `file` with the authority that signed the agent's certificate. Default: NOMAD_CACERT.")
	f.StringVar(&c.tls.CAPath, "ca-path", "", "A `directory` of such files, used if there is no -ca-cert. Default: NOMAD_CAPATH.")
	f.StringVar(&c.tls.ClientCert, "client-cert", "", "A PEM `file` with the certificate to present. Default: NOMAD_CLIENT_CERT.")
	f.StringVar(&c.tls.ClientKey, "client-key", "", "A PEM `file` with that certificate's key. Default: NOMAD_CLIENT_KEY.")
	f.StringVar(&c.tls.TLSServerName, "tls-server-name", "", "The `name` to expect in the agent's certificate. Default: NOMAD_TLS_SERVER_NAME.")
	f.BoolVar(&c.tls.Insecure, "tls-skip-verify", false, "Trust any certificate, which is unsafe. Default: NOMAD_SKIP_VERIFY.")
	f.BoolVar(&c.tls.Insecure, "insecure", false, "The same as -tls-skip-verify.")
}

// config lays the options over the NOMAD_* variables, which the api module reads.
func (c *connection) config() *api.Config {
	config := api.DefaultConfig()
	config.Address = cmp.Or(c.address, config.Address)
	config.Region = cmp.Or(c.region, config.Region)
	config.Namespace = cmp.Or(c.namespace, config.Namespace)
	config.SecretID = cmp.Or(c.token, config.SecretID)

	tls := config.TLSConfig
	if c.tls.CACert != "" || c.tls.CAPath != "" {
		tls.CACert, tls.CAPath = c.tls.CACert, c.tls.CAPath
	}
	tls.ClientCert = cmp.Or(c.tls.ClientCert, tls.ClientCert)
	tls.ClientKey = cmp.Or(c.tls.ClientKey, tls.ClientKey)
	tls.TLSServerName = cmp.Or(c.tls.TLSServerName, tls.TLSServerName)
	tls.Insecure = c.tls.Insecure || tls.Insecure
	return config
}
