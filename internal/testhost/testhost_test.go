package testhost

import (
	"net"
	"os"
	"testing"

	"github.com/shoenig/test/must"
)

func TestAnIsolatedTestSeesNothingOfTheHost(t *testing.T) {
	Isolated(t, func(t *testing.T) {
		must.Eq(t, 1, os.Getppid())
		links, err := net.Interfaces()
		must.NoError(t, err)
		for _, link := range links {
			must.Eq(t, link.Name == "lo", link.Flags&net.FlagUp != 0)
		}
	})
}
