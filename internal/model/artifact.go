package model

import "strings"

// TaskArtifact is a download that is put in a task's directory before it starts.
type TaskArtifact struct {
	GetterSource   string
	GetterOptions  map[string]string
	GetterHeaders  map[string]string
	GetterMode     string
	GetterInsecure bool
	RelativeDest   string
	Chown          bool
}

// FromCloudStorage reports whether the source needs the protocol of S3 or GCS. A plain HTTPS URL of either does not.
func (a *TaskArtifact) FromCloudStorage() bool {
	source := strings.ToLower(a.GetterSource)
	if protocol, rest, ok := strings.Cut(source, ":"); ok && (strings.HasPrefix(rest, ":") || strings.HasPrefix(rest, "//")) {
		return oneOf(protocol, "s3", "gcs", "gs")
	}
	host, _, _ := strings.Cut(source, "/")
	return strings.HasSuffix(host, ".amazonaws.com") || strings.HasSuffix(host, "googleapis.com")
}
