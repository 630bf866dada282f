package e2e

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/hashicorp/go-msgpack/v2/codec"
	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

// The first bytes of a connection to the RPC port.
const (
	unaryByte  = "\x01"
	streamByte = "\x05"
	yamuxByte  = "\x06"
)

type fields = map[string]any

func encodeValues(t *testing.T, values ...any) string {
	var out bytes.Buffer
	for _, value := range values {
		must.NoError(t, codec.NewEncoder(&out, &codec.MsgpackHandle{}).Encode(value))
	}
	return out.String()
}

// sendToRPCPort opens a connection, and starts it with data.
func sendToRPCPort(t *testing.T, server *harness.Agent, data string) net.Conn {
	conn, err := net.Dial("tcp", server.RPCAddr)
	must.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	must.NoError(t, conn.SetDeadline(time.Now().Add(45*time.Second)))
	_, _ = io.WriteString(conn, data) // the server may hang up first
	return conn
}

// callRPC returns the text of a call's error.
func callRPC(t *testing.T, server *harness.Agent, method string, request fields) string {
	request["Region"] = "global"
	conn := sendToRPCPort(t, server, unaryByte+encodeValues(t, fields{"ServiceMethod": method}, request))
	var header struct{ Error string }
	must.NoError(t, codec.NewDecoder(conn, &codec.MsgpackHandle{}).Decode(&header))
	return header.Error
}

// expectHangUp returns what the server said before it closed the connection.
func expectHangUp(t *testing.T, conn net.Conn, what string) string {
	t.Helper()
	said, err := io.ReadAll(conn)
	must.False(t, os.IsTimeout(err), must.Sprintf("the connection is still open after %s", what))
	return string(said)
}

func TestBadInputOnTheRPCPortCostsOneConnection(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	r := newRig(t, harness.Options{Config: `limits { rpc_handshake_timeout = "2s" }`})
	r.waitForClientHealth(200)
	logged := len(r.client.Log())
	call := unaryByte + encodeValues(t, fields{"ServiceMethod": "Job.Register"})
	sendToRPCPort(t, r.server, call+"\x81") // a slow sender, who stays throughout

	for what, data := range map[string]string{
		"silence":                  "",
		"HTTP":                     "GET / HTTP/1.1\r\n\r\n",
		"TLS, which is off":        "\x04\x16\x03\x01",
		"junk for a call":          unaryByte + "\xc1\xc1\xc1",
		"junk for a stream":        streamByte + "\xc1\xc1\xc1",
		"junk for a session":       yamuxByte + "no frame of yamux",
		"endless nesting":          call + string(bytes.Repeat([]byte{0x91}, 10_000)),
		"a header of four GiB":     unaryByte + "\xdb\xff\xff\xff\xff",
		"an unknown stream's name": streamByte + encodeValues(t, fields{"Method": "No.Such"}),
	} {
		expectHangUp(t, sendToRPCPort(t, r.server, data), what)
	}
	oversized := sendToRPCPort(t, r.server, call+"\xdb\x02\x00\x00\x01")
	must.StrContains(t, expectHangUp(t, oversized, "a request above 32 MiB"), "the limit is 33554432 bytes")

	r.run(r.job("after"))
	must.StrNotContains(t, r.client.Log()[logged:], lostLine)
}

func TestTheRPCPortLimitsEachHostsConnections(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	const limit = 30
	server := harness.Start(t, harness.Options{Server: true, Config: fmt.Sprintf("limits { rpc_max_conns_per_client = %d }", limit)})
	ping := unaryByte + encodeValues(t, fields{"ServiceMethod": "Status.Ping"}, fields{})
	answered := func(conn net.Conn) error {
		_, err := conn.Read(make([]byte, 1))
		return err
	}
	var last net.Conn
	for range limit {
		last = sendToRPCPort(t, server, ping)
		must.NoError(t, answered(last))
	}
	must.Eq(t, "", expectHangUp(t, sendToRPCPort(t, server, ping), "one too many"))
	must.NoError(t, last.Close())
	harness.Eventually(t, "there is room again", func() error { return answered(sendToRPCPort(t, server, ping)) })
}

func TestANodeKeepsToItsOwnAllocations(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	c := harness.StartCluster(t, 1, 1, "")
	server := c.Servers[0]
	foreign := server.RunJob(harness.Service("moved", "exec sleep 600"))
	second := c.AddClient(harness.Options{})
	node, err := second.Node()
	must.NoError(t, err)
	secret, err := os.ReadFile(filepath.Join(second.DataDir(), "client", "secret-id"))
	must.NoError(t, err)
	call := func(method string, request fields) string {
		request["AuthToken"], request["SecretID"] = string(secret), string(secret)
		return callRPC(t, server, method, request)
	}

	must.Eq(t, "", call("Node.GetClientAllocs", fields{"NodeID": node.ID}))
	report := func(nodeID string) fields {
		return fields{"Alloc": []fields{{"ID": foreign.ID, "NodeID": nodeID, "ClientStatus": "failed"}}}
	}
	for _, refused := range []struct {
		method  string
		request fields
	}{
		{"Node.GetClientAllocs", fields{"NodeID": foreign.NodeID}},
		{"Node.UpdateStatus", fields{"NodeID": foreign.NodeID, "Status": "ready"}},
		{"Alloc.GetAllocs", fields{"AllocIDs": []string{foreign.ID}}},
		{"Node.UpdateAlloc", report(foreign.NodeID)},
		{"Node.UpdateAlloc", report(node.ID)},
	} {
		must.Eq(t, "Permission denied", call(refused.method, refused.request), must.Sprint(refused))
	}
	must.Eq(t, "Permission denied", callRPC(t, server, "Node.UpdateAlloc", report(foreign.NodeID)))
	must.Eq(t, foreign.ID, server.WaitForAllocs("moved", api.AllocClientStatusRunning, 1)[0].ID)

	// It may read the predecessor of one of its own.
	job := harness.Service("moved", "exec sleep 601")
	job.Constraints = []*api.Constraint{api.NewConstraint("${node.unique.id}", "=", node.ID)}
	server.Register(job)
	server.WaitForAllocs("moved", api.AllocClientStatusComplete, 1)
	must.Eq(t, node.ID, server.WaitForAllocs("moved", api.AllocClientStatusRunning, 1)[0].NodeID)
	must.Eq(t, "", call("Alloc.GetAlloc", fields{"AllocID": foreign.ID}))
}
