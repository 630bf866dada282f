package httpapi

import (
	"regexp"
	"strings"
	"testing"

	"github.com/drover-sched/drover/internal/testdocs"
)

func TestTheCompatibilityPage(t *testing.T) {
	// A row gathers the paths whose first word is alike, such as /v1/job and /v1/jobs.
	firstWord := regexp.MustCompile(`^/(?:v1/|\.)?([a-z]*?)s?(?:[/-]|$)`)
	rows := func(routes []route) testdocs.Rows {
		rows := testdocs.Rows{}
		for _, rt := range routes {
			subject := firstWord.FindStringSubmatch(rt.pattern)[1]
			switch subject {
			case "well":
				subject = "identity"
			case "statu", "metric":
				subject += "s"
			}
			rows.Add(subject, testdocs.Code(strings.TrimPrefix(strings.ReplaceAll(rt.pattern, "...", ""), "/v1/")))
		}
		return rows
	}
	testdocs.Section(t, "routes", rows(routes()).Table("Subject", "Drover has"), rows(missingRoutes()).Table("Subject", "Drover lacks"))
}
