package op

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/drover-sched/drover/internal/msgpack"
	"github.com/drover-sched/drover/internal/snapshot"
)

// CapSnapshotSave is the operator capability that SaveSnapshot needs.
const CapSnapshotSave Capability = "snapshot-save"

// These two streams have forms of their own. A save is answered by a
// SnapshotReply, and then the bare archive. A restore is followed by the
// archive in frames, the last with the error "EOF", and answered by a SnapshotReply.
var (
	SaveSnapshot    = stream[*SnapshotSaveRequest]("Operator.SnapshotSave", Reader, Access{Scope: ScopeOperator, Needs: CapSnapshotSave})
	RestoreSnapshot = stream[*WriteRequest]("Operator.SnapshotRestore", Leader, Access{Scope: ScopeManagement})
)

// SnapshotSaveRequest asks for a snapshot.
type SnapshotSaveRequest struct {
	QueryOptions
	Format snapshot.Format `codec:",omitempty"` // empty for the server's own. Nomad's agents drop it
}

// SnapshotReply answers a save or a restore.
type SnapshotReply struct {
	QueryMeta
	replyError
	SnapshotChecksum string `codec:",omitempty"` // as in an HTTP Digest header
}

// replyError is how a SnapshotReply says that the operation failed.
type replyError struct {
	ErrorCode int    `codec:",omitempty"`
	ErrorMsg  string `codec:",omitempty"`
}

const uploadFrameSize = 64 << 10

// HandleSave makes save the handler of SaveSnapshot. The archive that it returns is sent and closed.
func HandleSave(m *Mux, save func(context.Context, *SnapshotSaveRequest) (*SnapshotReply, io.ReadCloser, error)) {
	HandleStream(m, SaveSnapshot, func(ctx context.Context, req *SnapshotSaveRequest, conn io.ReadWriter) {
		reply, archive, err := save(ctx, req)
		if writeSnapshotReply(conn, reply, err); err == nil {
			defer archive.Close()
			_, _ = io.Copy(conn, archive) // the caller tells a short archive by its checksum
		}
	})
}

// HandleRestore makes restore the handler of RestoreSnapshot.
func HandleRestore(m *Mux, restore func(ctx context.Context, archive io.Reader) (*SnapshotReply, error)) {
	HandleStream(m, RestoreSnapshot, func(ctx context.Context, _ *WriteRequest, conn io.ReadWriter) {
		reply, err := restore(ctx, &upload{frames: bufio.NewReader(conn)})
		writeSnapshotReply(conn, reply, err)
	})
}

// A write fails only if the caller has gone.
func writeSnapshotReply(w io.Writer, reply *SnapshotReply, failure error) {
	if failure != nil {
		_ = WriteErrorFrame(w, failure)
		return
	}
	_ = writeValue(w, reply)
}

func readSnapshotReply(r *bufio.Reader) (*SnapshotReply, error) {
	var reply SnapshotReply
	switch err := msgpack.Read(r, &reply, MaxRequestSize); {
	case err != nil:
		return nil, fmt.Errorf("the server gave no answer: %w", err)
	case reply.ErrorMsg == "":
		return &reply, nil
	case reply.ErrorCode < http.StatusBadRequest || reply.ErrorCode > 599:
		return nil, RemoteError(reply.ErrorMsg)
	}
	return nil, &Error{Status: reply.ErrorCode, Message: reply.ErrorMsg}
}

// DownloadSnapshot performs SaveSnapshot through c, and lends the archive to take.
func DownloadSnapshot(ctx context.Context, c Caller, req *SnapshotSaveRequest, take func(*SnapshotReply, io.Reader) error) error {
	conn, err := SaveSnapshot.Open(ctx, c, req)
	if err != nil {
		return err
	}
	defer conn.Close()
	in := bufio.NewReader(conn)
	reply, err := readSnapshotReply(in)
	if err != nil {
		return err
	}
	return take(reply, in)
}

// UploadSnapshot performs RestoreSnapshot through c. If the server refuses early, some of archive stays unread.
func UploadSnapshot(ctx context.Context, c Caller, req *WriteRequest, archive io.Reader) (*SnapshotReply, error) {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	conn, err := RestoreSnapshot.Open(ctx, c, req)
	if err != nil {
		return nil, err
	}
	defer conn.Close()

	var reply *SnapshotReply
	answered := make(chan error)
	go func() {
		var err error
		reply, err = readSnapshotReply(bufio.NewReader(conn))
		hangUp()
		answered <- err
	}()
	sendFrames(conn, archive)
	err = <-answered
	return reply, err
}

// sendFrames stops at a failed write, whose cause is in the answer or in the lack of one.
func sendFrames(w io.Writer, r io.Reader) {
	for buf := make([]byte, uploadFrameSize); ; {
		n, err := r.Read(buf)
		if n > 0 && writeValue(w, frame{Payload: buf[:n]}) != nil {
			return
		}
		if err != nil {
			_ = writeValue(w, frame{Error: &frameError{Message: err.Error()}})
			return
		}
	}
}

// upload reads what sendFrames wrote.
type upload struct {
	frames *bufio.Reader
	rest   []byte
	end    error
}

func (u *upload) Read(p []byte) (int, error) {
	for len(u.rest) == 0 && u.end == nil {
		u.rest, u.end = readFrame(u.frames)
	}
	if n := copy(p, u.rest); n > 0 || u.end == nil {
		u.rest = u.rest[n:]
		return n, nil
	}
	if remote, _ := errors.AsType[RemoteError](u.end); string(remote) == io.EOF.Error() {
		return 0, io.EOF
	}
	return 0, u.end
}
