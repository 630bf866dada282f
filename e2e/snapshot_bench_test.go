package e2e

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-msgpack/v2/codec"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

// The types of the records in Nomad's snapshots that the benchmark multiplies.
const nodeRecord, jobRecord, allocRecord, summaryRecord, versionRecord = 0, 1, 4, 7, 9

// nomadRecords splits the state in a snapshot of Nomad's. Each record starts with its type.
func nomadRecords(b *testing.B, archive string) (records []string) {
	zipped, err := gzip.NewReader(strings.NewReader(archive))
	must.NoError(b, err)
	files := tar.NewReader(zipped)
	for range 2 {
		_, err = files.Next()
		must.NoError(b, err)
	}
	state, err := io.ReadAll(files)
	must.NoError(b, err)
	for rest := bytes.NewReader(state[1:]); rest.Len() > 0; {
		start := len(state) - rest.Len()
		_, _ = rest.ReadByte()
		must.NoError(b, codec.NewDecoder(rest, &codec.MsgpackHandle{}).Decode(new(any)))
		records = append(records, string(state[start:len(state)-rest.Len()]))
	}
	return records
}

// largeNomadSnapshot has Nomad run one task, and copies its records: each of the jobs gets an allocation on each of the nodes.
func largeNomadSnapshot(b *testing.B, jobs, nodes int) string {
	a := harness.Start(b, harness.Options{Server: true, Client: true, Binary: harness.Stock(b)})
	job := harness.Service("job-000000", "exec sleep 600")
	job.TaskGroups[0].Update.MaxParallel = new(0)
	alloc := a.RunJob(job)
	_, archive := a.HTTP(http.MethodGet, "/v1/operator/snapshot", "")
	a.Kill()

	// The copies' IDs are as long as the originals, and as scattered.
	vary := func(id string, n int) string { return fmt.Sprintf("%08x", uint32(n)*2654435761) + id[8:] }
	var state strings.Builder
	state.WriteByte(0x80)
	for _, record := range nomadRecords(b, archive) {
		copies := map[byte]int{nodeRecord: nodes, jobRecord: jobs, summaryRecord: jobs, versionRecord: jobs, allocRecord: jobs * nodes}[record[0]]
		for n := range max(copies, 1) {
			node := n / jobs
			if record[0] == nodeRecord {
				node = n
			}
			copied := strings.Replace(record, alloc.ID, vary(alloc.ID, n), 1)
			copied = strings.ReplaceAll(copied, alloc.NodeID, vary(alloc.NodeID, node))
			state.WriteString(strings.ReplaceAll(copied, *job.ID, fmt.Sprintf("job-%06d", n%jobs)))
		}
	}
	return a.WriteFile("large.snap", archiveOf(b, state.String()))
}

// BenchmarkImport times `operator snapshot restore` of 100,000 allocations in Nomad's format, by each server, and fails if Drover's takes longer.
func BenchmarkImport(b *testing.B) {
	const jobs, nodes = 1000, 100
	path := largeNomadSnapshot(b, jobs, nodes)
	restore := func(binary string) time.Duration {
		a := harness.Start(b, harness.Options{Server: true, Binary: binary})
		defer a.Kill()
		file, err := os.Open(path)
		must.NoError(b, err)
		defer file.Close()
		began := time.Now()
		_, err = a.API.Operator().SnapshotRestore(file, nil)
		took := time.Since(began)
		must.NoError(b, err)
		allocs, _, err := a.API.Jobs().Allocations(fmt.Sprintf("job-%06d", jobs-1), false, nil)
		must.NoError(b, err)
		must.Len(b, nodes, allocs)
		return took
	}
	var nomad, drover time.Duration
	for b.Loop() {
		nomad += restore(harness.Stock(b))
		drover += restore("")
	}
	b.ReportMetric(nomad.Seconds()/float64(b.N), "nomad-s")
	b.ReportMetric(drover.Seconds()/float64(b.N), "drover-s")
	must.LessEq(b, nomad, drover)
}
