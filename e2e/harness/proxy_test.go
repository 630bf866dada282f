package harness

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"time"

	"github.com/shoenig/test/must"
)

func TestProxy(t *testing.T) {
	target := httptest.NewServer(http.NotFoundHandler())
	defer target.Close()
	proxy := NewProxy(t, target.Listener.Addr().String())
	fetch := func() error {
		_, _, err := Fetch(http.MethodGet, "http://"+proxy.Addr, "")
		return err
	}
	must.NoError(t, fetch())
	proxy.Cut()
	must.Error(t, fetch())
	proxy.Heal()
	must.NoError(t, fetch())

	proxy.Silence()
	conn, err := net.Dial("tcp", proxy.Addr)
	must.NoError(t, err)
	defer conn.Close()
	_, err = io.WriteString(conn, "GET / HTTP/1.0\r\n\r\n")
	must.NoError(t, err)
	must.NoError(t, conn.SetReadDeadline(time.Now().Add(50*time.Millisecond)))
	_, err = conn.Read(make([]byte, 1))
	must.ErrorIs(t, err, os.ErrDeadlineExceeded)
	proxy.Heal()
	must.NoError(t, fetch())
}
