package op

import "time"

// An allocation's files and logs.
var (
	ListFiles  = onNode[*FileRequest, FileListReply]("FileSystem.List", "FileSystem.List", inNamespace(CapReadFS))
	StatFile   = onNode[*FileRequest, FileStatReply]("FileSystem.Stat", "FileSystem.Stat", inNamespace(CapReadFS))
	StreamFile = stream[*FileStreamRequest]("FileSystem.Stream", Node, inNamespace(CapReadFS))
	StreamLogs = stream[*LogsRequest]("FileSystem.Logs", Node, inNamespace(CapReadLogs))
)

// OnAlloc is embedded in the requests that go to an allocation's client.
type OnAlloc struct {
	QueryOptions
	AllocID string
}

// Target implements NodeBound.
func (r *OnAlloc) Target() Target { return Target{AllocID: r.AllocID} }

// FileRequest names a path within an allocation's directory.
type FileRequest struct {
	OnAlloc
	Path string
}

type FileListReply struct {
	QueryMeta
	Files []*FileInfo
}

type FileStatReply struct {
	QueryMeta
	Info *FileInfo
}

// FileInfo describes a file of an allocation.
type FileInfo struct {
	Name        string
	IsDir       bool
	Size        int64
	FileMode    string
	ModTime     time.Time
	ContentType string `json:",omitempty"`
}

// Origin is the end of a file or a log from which an offset counts.
type Origin string

const (
	OriginStart Origin = "start"
	OriginEnd   Origin = "end"
)

// FileStreamRequest reads a file. Each payload is file bytes if PlainText is
// set, and otherwise one StreamFrame in JSON.
type FileStreamRequest struct {
	OnAlloc
	Path      string
	Origin    Origin
	Offset    int64
	Limit     int64 // 0 for none
	Follow    bool
	PlainText bool
}

// LogType names one of a task's two output streams.
type LogType string

const (
	Stdout LogType = "stdout"
	Stderr LogType = "stderr"
)

// LogsRequest reads a task's output across its log files. Payloads are as for FileStreamRequest.
type LogsRequest struct {
	OnAlloc
	Task      string
	LogType   LogType
	Origin    Origin
	Offset    int64
	Follow    bool
	PlainText bool
}

// FileEvent is something that happened to a file that is being followed.
type FileEvent string

const (
	FileDeleted   FileEvent = "file deleted"
	FileTruncated FileEvent = "file truncated"
)

// StreamFrame is a piece of a file. An empty one says that the stream is idle and alive.
type StreamFrame struct {
	Data      []byte    `json:",omitempty"`
	File      string    `json:",omitempty"`
	FileEvent FileEvent `json:",omitempty"`
	Offset    int64     `json:",omitempty"` // after Data
}
