package remote

import (
	"context"
	"io"
	"net"
	"testing"
	"testing/synctest"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/internal/msgpack"
	"github.com/drover-sched/drover/internal/op"
)

// serve runs exec for a caller that has sent input, and returns the caller's end and Serve's result.
func serve(t *testing.T, terminal bool, input op.ExecInput, exec Exec) (net.Conn, <-chan error) {
	near, far := net.Pipe()
	result := make(chan error, 1)
	go func() {
		defer far.Close()
		result <- Serve(t.Context(), far, driver.Command{Terminal: terminal}, exec)
	}()
	must.NoError(t, msgpack.NewEncoder(near).Encode(input))
	return near, result
}

func TestTheSizeIsKnownAtTheStartAndTheExitComesLast(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		conn, result := serve(t, true, op.ExecInput{TtySize: &op.TerminalSize{Height: 3}}, func(_ context.Context, c driver.Command) (driver.Exit, error) {
			_, err := io.WriteString(c.Stdout, "in\n")
			return driver.Exit{Code: len(c.Resize) * int((<-c.Resize).Rows)}, err
		})
		var outputs []string
		for payload, err := range op.ReadFrames(conn) {
			must.NoError(t, err)
			outputs = append(outputs, string(payload))
		}
		must.NoError(t, <-result)
		must.Eq(t, []string{
			`{"stdout":{"data":"aW4K"}}`, `{"stdout":{"close":true}}`, `{"stderr":{"close":true}}`, `{"exited":true,"result":{"exit_code":3}}`,
		}, outputs)
	})
}

func TestACallerThatLeavesBehindUnreadInputEndsTheCommand(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		conn, result := serve(t, false, op.ExecInput{Stdin: &op.ExecData{Data: []byte("unread")}}, func(ctx context.Context, _ driver.Command) (driver.Exit, error) {
			<-ctx.Done()
			return driver.Exit{}, context.Cause(ctx)
		})
		conn.Close()
		must.ErrorIs(t, <-result, io.ErrClosedPipe)
	})
}
