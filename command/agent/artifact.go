package agent

import (
	"fmt"

	"github.com/drover-sched/drover/client/artifact"
	"github.com/drover-sched/drover/command/agent/config"
)

// artifactConfig lays the client's artifact block over the defaults.
func artifactConfig(from config.Artifact) (artifact.Config, error) {
	to := artifact.DefaultConfig()
	to.HTTPTimeout = from.HTTPReadTimeout.Or(to.HTTPTimeout)
	to.GitTimeout, to.HgTimeout = from.GitTimeout.Or(to.GitTimeout), from.HgTimeout.Or(to.HgTimeout)
	if from.HTTPMaxSize != "" {
		to.MaxDownloadBytes = from.HTTPMaxSize.Bytes()
	}
	if from.DecompressionSizeLimit != "" {
		to.MaxUnpackedBytes = from.DecompressionSizeLimit.Bytes()
	}
	to.MaxUnpackedFiles = valueOr(from.DecompressionFileCountLimit, to.MaxUnpackedFiles)
	to.SkipInspection, to.SkipIsolation = from.DisableArtifactInspection, from.DisableFilesystemIsolation
	to.PassEnv = config.SplitList(from.SetEnvironmentVariables)
	for _, text := range from.FilesystemIsolationExtraPaths {
		path, err := artifact.ParsePath(text)
		if err != nil {
			return to, fmt.Errorf("client.artifact.filesystem_isolation_extra_paths: %w", err)
		}
		to.ExtraPaths = append(to.ExtraPaths, path)
	}
	return to, nil
}
