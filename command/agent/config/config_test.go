package config

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shoenig/test/must"
)

const (
	aClient = "data_dir = \"/d\"\nclient { enabled = true }\n"
	aServer = "data_dir = \"/d\"\nserver { enabled = true }\n"
)

func read(t *testing.T, files ...string) *Config {
	t.Helper()
	c := Default()
	for i, text := range files {
		must.NoError(t, c.apply(fmt.Sprintf("%d.hcl", i), []byte(text)))
	}
	return c
}

var spellings = map[string]string{
	"plain":     "region = \"1\"\nclient {\n  enabled = true\n  gc_max_allocs = 9\n  host_volume \"a\" { path = \"/a\" }\n}\n",
	"loose":     `"Region" = 1, client = { enabled = "true", } client { gc_max_allocs = "9" host_volume a { path = "/a" } }`,
	"windows":   "\ufeffregion = \"1\"\r\nclient {\r\nenabled = 1\r\ngc_max_allocs = 9\r\nhost_volume \"a\" { path = \"/a\" }\r\n}\r\n",
	"objects":   `{"region": "1", "name": null, "client": {"enabled": true, "gc_max_allocs": 9, "host_volume": {"a": {"path": "\/a"}},},}`,
	"lists":     `{"region": 1, "client": [{"enabled": true}, {"gc_max_allocs": "9", "host_volume": [{"a": [{"path": "/a"}]}]}]}`,
	"flattened": `region = "1" client host_volume "a" { path = "/a" } client { enabled = true gc_max_allocs = 9 }`,
}

func TestEverySpellingReadsAlike(t *testing.T) {
	want := Default()
	want.Region, want.Client.Enabled, want.Client.GCMaxAllocs = "1", true, 9
	want.Client.HostVolumes = []HostVolume{{Name: "a", Path: "/a"}}
	for name, text := range spellings {
		got := read(t, text)
		got.record, got.Files = record{}, nil
		must.True(t, reflect.DeepEqual(want, got), must.Sprint(name))
	}
}

var mistakes = map[string]string{
	"\ndatacentre = 1":                        "f:2: datacentre: unexpected key",
	"client {\n\ngc_interval = \"10\" }":      `f:3: client.gc_interval: "10" is not a duration`,
	`client { servers = "a" }`:                "f:1: client.servers: must be a list",
	`client { intro_token = "a" }`:            "unexpected key",
	`client = 1`:                              "must be a block",
	`ports { http = 1.5 }`:                    "not a whole number",
	`ports { http = 99999999999999999999 }`:   "not a whole number",
	`server { job_max_source_size = "1 km" }`: "not a size",
	"name = 1\nname = 2":                      "f:2: name: already set on line 1",
	"\nname =":                                "f:2: a value must follow",
	"\nname = \"a":                            "f:2: ",
	"client {\n":                              "f:2: ",
	"{\"name\": \"a\"\n\"region\": \"b\"}":    "f:2: ",
	`{"name": "a"`:                            "ends before",
	`{} {}`:                                   "text follows",
	"a = " + strings.Repeat("[", 300):         "200 levels",
	strings.Repeat("a ", 300) + "{}":          "200 levels",
	strings.Repeat(`{"a":`, 300):              "200 levels",
}

func TestMistakesGiveFileLineAndCause(t *testing.T) {
	for text, want := range mistakes {
		must.ErrorContains(t, Default().apply("f", []byte(text)), want, must.Sprintf("%.60q", text))
	}
}

func TestValidate(t *testing.T) {
	for text, want := range map[string]string{
		`data_dir = "/d"`:                                          "nothing to do",
		`client { enabled = true }`:                                "data_dir: must be set",
		aClient + `plugin_dir = "p"`:                               "0.hcl:3: plugin_dir: must be an absolute",
		aClient + `client { reserved { reserved_ports = "9-1" } }`: `"9-1"`,
		aClient + `client { node_pool = "all" }`:                   "node_pool",
		aServer + `server { encrypt = "AAAA" }`:                    "not 3",

		aClient + `vault { enabled = true, address = "vault:8200" }`:              "0.hcl:3: vault.address: must be a URL",
		aServer + `vault { enabled = true, name = "../a" }`:                       "vault.name",
		aServer + `vault { enabled = true, default_identity { filepath = "f" } }`: "needs file = true",
	} {
		must.ErrorContains(t, read(t, text).Validate(), want)
	}
}

func TestLaterSettingsWin(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"1.hcl": `region = "a" datacenter = "a" name = "a" leave_on_interrupt = true
			client { servers = ["a"] meta { x = 1, y = 1 } } consul { address = "a" }`,
		"2.json": `{"region": "b", "datacenter": "", "leave_on_interrupt": false, "consul": {"token": "b"},
			"client": {"servers": ["b"], "meta": {"y": 2}, "no_host_uuid": false}}`,
		"3.hcl.bak": "{",
	} {
		must.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	var source Source
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	source.AddFlags(flags)
	must.NoError(t, flags.Parse([]string{"-node=c", "-servers=c, d", "-meta=z.z=3=", "-retry-interval=1s", "-config", dir}))
	c, err := source.Load()
	must.NoError(t, err)
	must.Eq(t, []string{"b", "a", "c"}, []string{c.Region, c.Datacenter, c.NodeName})
	must.Eq(t, []string{"a", "b", "c", "d"}, c.Client.Servers)
	must.Eq(t, map[string]string{"x": "1", "y": "2", "z.z": "3="}, c.Client.Meta)
	must.Eq(t, []Consul{{Name: "default", Addr: "a", Token: "b"}}, c.Consuls)
	must.Eq(t, time.Second, c.Server.Join().RetryInterval.Value())
	must.True(t, c.LeaveOnInt)
	must.False(t, *c.Client.NoHostUUID)
}

func TestFileSizeIsLimited(t *testing.T) {
	name := filepath.Join(t.TempDir(), "big")
	must.NoError(t, os.WriteFile(name, make([]byte, maxFileBytes+1), 0o600))
	must.ErrorContains(t, Default().loadFile(name), "8 MiB")
}

func TestSecretsAreNotShown(t *testing.T) {
	shown, err := json.Marshal(read(t, `server { encrypt = "hush" } consul { token = "hush" auth = "hush" }
		vault { token = "hush" } acl { replication_token = "hush" } keyring "transit" { token = "hush" }`))
	must.NoError(t, err)
	must.StrNotContains(t, string(shown), "hush")
}

func TestUnsupported(t *testing.T) {
	for _, c := range []struct{ text, warning, refusal string }{
		{text: aClient + `consul { auto_advertise = false } ui { enabled = true } acl { enabled = false }
			plugin "podman" { config { enabled = false } } server { retry_join = ["a"] }`},
		{text: aClient + `ui { label { text = "a" } }`, warning: "0.hcl:3: ui.label.text: has no effect"},
		{text: aClient + `plugin "exec" {} plugin "java" {} plugin "docker" {}`},
		{text: aClient + `plugin "nvidia" {}`, warning: "plugin.nvidia"},
		{text: aClient + `vault { token = "t" }`, warning: "vault.token"},
		{text: aClient + `audit { enabled = true }`, refusal: "0.hcl:3: audit.enabled"},
		{text: aClient + `client { server_join { retry_join = ["provider=aws"] } }`, refusal: "provider="},
		{text: aServer + `server { retry_join = ["provider=aws"] }`, refusal: "server.retry_join"},
		{text: aServer + `keyring "awskms" {}`, refusal: "keyring.awskms"},
	} {
		warnings, err := read(t, c.text).Unsupported()
		must.Eq(t, c.warning != "", len(warnings) > 0, must.Sprint(c.text, warnings))
		must.StrContains(t, strings.Join(warnings, "\n"), c.warning)
		must.Eq(t, c.refusal != "", err != nil, must.Sprint(c.text, err))
		must.StrContains(t, fmt.Sprint(err), c.refusal)
	}
}

// keysOf lists the path of every attribute below a type. It stops at labels.
func keysOf(t reflect.Type, path string) (keys []string) {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct || t == reflect.TypeFor[Freeform]() {
		return []string{path}
	}
	for field := range t.Fields() {
		if tag := tagOf(field); tag.option == "label" {
			return []string{path}
		} else if tag.key != "" && tag.option != "flag" {
			keys = append(keys, keysOf(field.Type, place{path: path}.child(tag.key).path)...)
		}
	}
	return keys
}

// A new key fails this test until the manual says what it does, or the table of gaps has it.
func TestEveryKeyIsClassified(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/configuration.md")
	must.NoError(t, err)
	keys := keysOf(reflect.TypeFor[Config](), "")
	for _, key := range keys {
		if classify(key).keys == "" && !strings.Contains(string(manual), "`"+key+"`") {
			t.Errorf("%s is neither in the manual nor in the table of gaps", key)
		}
	}
	for _, g := range gaps {
		for path := range strings.FieldsSeq(g.keys) {
			if !slices.ContainsFunc(keys, func(key string) bool {
				return strings.HasPrefix(key+".", path+".") || strings.HasPrefix(path, key+".")
			}) {
				t.Errorf("the table of gaps has %s, which is not a key", path)
			}
		}
	}
}

func TestAddresses(t *testing.T) {
	for text, want := range map[string]string{
		``:                                     "{[0.0.0.0:4646] 0.0.0.0:4647 0.0.0.0:4648} {10.0.0.1:4646 10.0.0.1:4647 10.0.0.1:4648}",
		`bind_addr = "fd00::2"`:                "{[[fd00::2]:4646] [fd00::2]:4647 [fd00::2]:4648} {[fd00::2]:4646 [fd00::2]:4647 [fd00::2]:4648}",
		`advertise { rpc = "a" serf = "b:1" }`: "{10.0.0.1:4646 a:4647 b:1}",
		`addresses { http = "10.0.0.2 ::1" }`:  "[10.0.0.2:4646 [::1]:4646]",
		`bind_addr = "{{ \"10.0.0.3\" }}"`:     "{10.0.0.3:4646 ",
		`bind_addr = "127.0.0.1"`:              "advertise.http: must be set",
		`bind_addr = "10.0.0.1 10.0.0.2"`:      "0.hcl:3: bind_addr: ",
		`bind_addr = "{{ Nonsense }}"`:         "Nonsense",
	} {
		c := read(t, aServer+text)
		binds, err := c.resolveAddresses(func() (string, error) { return "10.0.0.1", nil })
		must.StrContains(t, fmt.Sprint(binds, c.AdvertiseAddrs, err), want)
	}
}

func FuzzConfig(f *testing.F) {
	for _, text := range spellings {
		f.Add([]byte(text))
	}
	for text := range mistakes {
		f.Add([]byte(text))
	}
	f.Add([]byte(`plugin "raw_exec" { config { a = [1, {b = 1e999}] } } keyring "aead" { k = "\U99999999" }`))
	f.Fuzz(func(t *testing.T, src []byte) {
		c := Default()
		if err := c.apply("f", src); err != nil {
			must.StrHasPrefix(t, "f:", err.Error())
			return
		}
		_ = c.Validate()
		_, _ = c.Unsupported()
		_, _ = c.RawExec()
		_, _ = c.Docker()
		_, err := json.Marshal(c)
		must.NoError(t, err)
	})
}

func TestTemplatesOutlastAnOutageOfTheServers(t *testing.T) {
	must.Zero(t, *read(t, "client {}").Client.TemplateConfig.NomadRetry.Attempts)
	must.Eq(t, 3, *read(t, "client { template { nomad_retry { attempts = 3 } } }").Client.TemplateConfig.NomadRetry.Attempts)
}
