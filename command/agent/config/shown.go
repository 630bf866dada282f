package config

import (
	"cmp"
	"os"
	"reflect"
	"slices"
	"time"
)

// Shown returns the configuration as /v1/agent/self gives it. Where a key is unset, and its
// default is a component's own business, the copy has the value that Nomad shows there.
func (c *Config) Shown() *Config {
	shown := *c
	shown.Consuls, shown.Vaults = slices.Clone(c.Consuls), slices.Clone(c.Vaults)
	fill(&shown, shownDefaults())
	for i := range shown.Consuls {
		fill(&shown.Consuls[i], shownConsul())
	}
	for i := range shown.Vaults {
		fill(&shown.Vaults[i], Vault{Addr: "https://vault.service.consul:8200", JWTAuthBackendPath: "jwt-nomad"})
	}
	return &shown
}

// fill gives each unset field its default. It follows no pointer, so it changes nothing that a copy shares.
func fill[T any](block *T, defaults T) {
	fillValue(reflect.ValueOf(block).Elem(), reflect.ValueOf(defaults))
}

func fillValue(to, from reflect.Value) {
	switch {
	case !to.CanSet():
	case to.Kind() == reflect.Struct:
		for i := range to.NumField() {
			fillValue(to.Field(i), from.Field(i))
		}
	case to.IsZero():
		to.Set(from)
	}
}

func shownDefaults() Config {
	self, none := []string{"'self'"}, []string{"'none'"}
	return Config{
		RPC: RPC{
			AcceptBacklog: 256, KeepAliveInterval: Duration(30 * time.Second), ConnectionWriteTimeout: Duration(10 * time.Second),
			StreamOpenTimeout: Duration(75 * time.Second), StreamCloseTimeout: Duration(5 * time.Minute),
		},
		Server: Server{
			StartJoin: []string{}, RetryJoin: []string{},
			PlanRejectionTracker: PlanRejectionTracker{Enabled: new(false), NodeThreshold: 100, NodeWindow: Duration(5 * time.Minute)},
		},
		Client: Client{
			ClientMinPort: 14000, ClientMaxPort: 14512, NomadServiceDiscovery: new(true),
			ChrootEnv: map[string]string{}, Fingerprinters: []Fingerprinter{},
			Users: Users{MinDynamicUser: new(80000), MaxDynamicUser: new(89999)},
			Artifact: Artifact{
				HTTPReadTimeout: "30m", GCSTimeout: "30m", GitTimeout: "30m", HgTimeout: "30m", S3Timeout: "30m",
				HTTPMaxSize: "100GB", DecompressionSizeLimit: "100GB", DecompressionFileCountLimit: new(4096),
			},
		},
		Telemetry: Telemetry{AllowedMetadataKeysInMetrics: []string{}},
		UI: UI{Enabled: new(true), ShowCLIHints: new(true), ContentSecurityPolicy: ContentSecurityPolicy{
			ConnectSrc: []string{"*"}, DefaultSrc: none, FormAction: none, FrameAncestors: none, ScriptSrc: self,
			ImgSrc: []string{"'self'", "data:"}, StyleSrc: []string{"'self'", "'unsafe-inline'"},
		}},
	}
}

func shownConsul() Consul {
	return Consul{
		Addr: cmp.Or(os.Getenv("CONSUL_HTTP_ADDR"), "localhost:8500"), Timeout: Duration(5 * time.Second),
		EnableSSL: new(false), VerifySSL: new(true), AutoAdvertise: new(true), ChecksUseAdvertise: new(false),
		ServerAutoJoin: new(true), ServerServiceName: "nomad", ServerHTTPCheckName: "Nomad Server HTTP Check",
		ServerSerfCheckName: "Nomad Server Serf Check", ServerRPCCheckName: "Nomad Server RPC Check",
		ClientAutoJoin: new(true), ClientServiceName: "nomad-client", ClientHTTPCheckName: "Nomad Client HTTP Check",
		ServiceIdentityAuthMethod: "nomad-workloads", TaskIdentityAuthMethod: "nomad-workloads",
	}
}
