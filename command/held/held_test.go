package held

import (
	"testing"

	"github.com/shoenig/test/must"
)

func TestCommandCanBePasted(t *testing.T) {
	const start = "nomad job eval -force-reschedule "
	t.Setenv("NOMAD_NAMESPACE", "")
	must.Eq(t, start+"web", Command("default", "web"))
	must.Eq(t, start+"-namespace=apps 'a;b'", Command("apps", "a;b"))
	must.Eq(t, start+"-- -web", Command("default", "-web"))

	t.Setenv("NOMAD_NAMESPACE", "prod")
	must.Eq(t, start+"-namespace=default web", Command("default", "web"))
}
