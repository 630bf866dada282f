package main

import (
	"testing"

	"github.com/shoenig/test/must"
)

func versions(x index) (all []version) {
	for _, e := range x {
		all = append(all, e.version)
	}
	return all
}

func TestAChannelOffersItsNewestFirst(t *testing.T) {
	var x index
	var err error
	for _, e := range []entry{{"0.9.0", stable, "a"}, {"0.10.0", candidate, "b"}, {"0.10.0-rc.1", stable, "c"}, {"0.2.0", stable, "d"}} {
		x, err = x.with(e)
		must.NoError(t, err)
	}
	x, err = x.moved("0.9.0", withdrawn)
	must.NoError(t, err)
	x, err = parseIndex(x.String())
	must.NoError(t, err)
	must.Eq(t, []version{"0.10.0-rc.1", "0.2.0"}, versions(x.offered(stable)))
	must.Eq(t, []version{"0.10.0", "0.10.0-rc.1", "0.2.0"}, versions(x.offered(candidate)))

	_, err = x.with(entry{"0.9.0", stable, "e"})
	must.ErrorContains(t, err, "never overwritten")
	_, err = x.with(entry{"1.0.0", "nightly", "e"})
	must.ErrorContains(t, err, `"nightly"`)
	_, err = x.moved("1.0.0", stable)
	must.ErrorContains(t, err, "not published")
}

func TestAVersionIsAFileName(t *testing.T) {
	for _, bad := range []string{"", "1", "v1.0.0", "1.0.0+build", "1.0.0/..", "1.0.0 x"} {
		_, err := parseVersion(bad)
		must.Error(t, err, must.Sprint(bad))
	}
}
