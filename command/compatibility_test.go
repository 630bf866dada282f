package command

import (
	"regexp"
	"strings"
	"testing"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/internal/testdocs"
)

var refusedOption = regexp.MustCompile(`(?s)^(-[\w-]+)\S*\s+` + cmd.NotSupported + `(.*)\.$`)

func TestTheCompatibilityPage(t *testing.T) {
	tree := Tree()
	has, lacks := testdocs.Rows{}, testdocs.Rows{}
	lack := func(name, reason string) {
		lacks.Add(strings.ToUpper(reason[:1])+strings.Join(strings.Fields(reason), " ")[1:], testdocs.Code(name))
	}
	for name, reason := range tree.Missing {
		lack(name, reason)
	}
	for _, c := range tree.Commands {
		if c.Setup == nil {
			continue
		}
		if noun, rest, ok := strings.Cut(c.Name, " "); ok {
			has.Add(testdocs.Code(noun), testdocs.Code(rest))
		} else {
			has.Add("None", testdocs.Code(noun))
		}
		for _, alias := range c.Aliases {
			has.Add("None: aliases", testdocs.Code(alias))
		}
		var help strings.Builder
		tree.Run(t.Context(), append(strings.Fields(c.Name), "-h"), cmd.Streams{Out: &help, Err: &help})
		for entry := range strings.SplitSeq(help.String(), "\n\n") {
			if option := refusedOption.FindStringSubmatch(strings.TrimSpace(entry)); option != nil {
				lack(c.Name+" "+option[1], option[2])
			}
		}
	}
	testdocs.Section(t, "commands", has.Table("Group", "Drover has"), lacks.Table("Why not", "Drover lacks"))
}
