package volume

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/command/cmd"
)

func loadText(t *testing.T, text string) (*api.HostVolume, error) {
	path := filepath.Join(t.TempDir(), "volume")
	must.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return load(&cmd.Env{}, path)
}

func TestEveryFormOfTheExampleReadsAlike(t *testing.T) {
	want := &api.HostVolume{
		Name: "database", PluginID: "mkdir", Parameters: map[string]string{"mode": "0755"},
		Constraints:           []*api.Constraint{{LTarget: "${attr.kernel.name}", Operand: "is_set"}},
		RequestedCapabilities: []*api.HostVolumeCapability{{AccessMode: "single-node-writer", AttachmentMode: "file-system"}},
	}
	for _, text := range []string{
		exampleHCL, exampleJSON,
		"\ufeff" + strings.ReplaceAll(exampleHCL, "\n", "\r\n"),
		strings.ReplaceAll(exampleHCL, "parameters {", "parameters = {"),
	} {
		got, err := loadText(t, text)
		must.NoError(t, err)
		must.Eq(t, want, got)
	}
}

func TestSizesAndShortConstraints(t *testing.T) {
	got, err := loadText(t, "type = \"host\"\ncapacity = 5\ncapacity_min = \"1GiB\"\ncapacity_max = \"2G\"\n"+
		"constraint {\n attribute = \"${meta.rack}\"\n regexp = \"r-${meta.row}\"\n}")
	must.NoError(t, err)
	must.Eq(t, &api.HostVolume{
		CapacityBytes: 5, RequestedCapacityMinBytes: 1 << 30, RequestedCapacityMaxBytes: 2e9,
		Constraints: []*api.Constraint{{LTarget: "${meta.rack}", Operand: "regexp", RTarget: "r-${meta.row}"}},
	}, got)
}

func TestABadSpecificationNamesItsFault(t *testing.T) {
	for text, want := range map[string]string{
		`name = "a"`:                           `"type" is required`,
		"type = \"csi\"\nexternal_id = \"x\"":  "does not support CSI",
		"type = \"host\"\ntitle = \"x\"":       `"title"`,
		"type = \"host\"\ncapacity = \"lots\"": `capacity: "lots" is not a size`,
	} {
		_, err := loadText(t, text)
		must.ErrorContains(t, err, want)
	}
}
