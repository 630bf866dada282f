package snapshot

import (
	"bytes"
	"compress/gzip"
	"io"
	"testing"
	"time"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/msgpack"
)

func sampleState(t testing.TB) []byte {
	row := map[string]string{"ID": "a"}
	state, err := msgpack.Marshal(Header{Product: Product, Format: 1}, "jobs", true, row, true, row, row, false, "nodes", false, "")
	must.NoError(t, err)
	return state
}

func pack(t testing.TB, state []byte) []byte {
	var out bytes.Buffer
	must.NoError(t, Write(&out, Meta{Index: 7, Size: int64(len(state))}, time.Unix(1, 0), func(w io.Writer) error {
		_, err := w.Write(state)
		return err
	}))
	return out.Bytes()
}

func zip(t testing.TB, data []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := w.Write(data)
	must.NoError(t, err)
	must.NoError(t, w.Close())
	return out.Bytes()
}

func unzip(t testing.TB, data []byte) []byte {
	r, err := gzip.NewReader(bytes.NewReader(data))
	must.NoError(t, err)
	data, err = io.ReadAll(r)
	must.NoError(t, err)
	return data
}

func survey(archive []byte) (meta Meta, tables []Table, err error) {
	meta, err = Read(bytes.NewReader(archive), func(state io.Reader) (err error) {
		tables, err = Survey(state)
		return err
	})
	return meta, tables, err
}

func TestRoundTrip(t *testing.T) {
	meta, tables, err := survey(pack(t, sampleState(t)))
	must.NoError(t, err)
	must.Eq(t, 7, meta.Index)
	must.Eq(t, []Table{{Name: "jobs", Rows: 2, Bytes: 20}, {Name: "nodes"}}, tables)
}

func TestEveryCutIsRefused(t *testing.T) {
	archive := pack(t, sampleState(t))
	for end := 1; end < len(archive); end++ {
		_, _, err := survey(archive[:end])
		must.ErrorIs(t, err, ErrCut, must.Sprint(end))
	}
}

func TestRefusals(t *testing.T) {
	archive := pack(t, sampleState(t))
	edited := func(from, to string) []byte {
		return zip(t, bytes.Replace(unzip(t, archive), []byte(from), []byte(to), 1))
	}
	badTrailer := bytes.Clone(archive)
	badTrailer[len(archive)-6]++
	for name, c := range map[string]struct {
		file []byte
		want error
	}{
		"empty":          {nil, ErrNotArchive},
		"text":           {[]byte("a text that is not an archive"), ErrNotArchive},
		"changed state":  {edited("jobs", "jobz"), ErrDamaged},
		"changed header": {edited(Product, "Drover"), ErrDamaged},
		"changed meta":   {edited(`"Index":7`, `"Index":8`), ErrDamaged},
		"gzip's own sum": {badTrailer, ErrDamaged},
	} {
		_, _, err := survey(c.file)
		must.ErrorIs(t, err, c.want, must.Sprint(name))
	}
}

// FuzzRead takes its input for an archive, for the tar in one, and for the state in one.
func FuzzRead(f *testing.F) {
	state := sampleState(f)
	for _, seed := range [][]byte{state, state[:len(state)-3], pack(f, state), unzip(f, pack(f, state)), {NomadStart}} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, archive := range [][]byte{data, zip(t, data), pack(t, data)} {
			meta, tables, err := survey(archive)
			if err != nil {
				continue
			}
			for _, table := range tables {
				must.Between(t, table.Rows, table.Bytes, int(meta.Size))
			}
		}
	})
}
