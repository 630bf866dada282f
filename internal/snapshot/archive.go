// Package snapshot reads and writes the file of `nomad operator snapshot`: a
// gzipped tar, laid out as Nomad's, around the state in Drover's format or in Nomad's.
package snapshot

import (
	"archive/tar"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/raft"
)

const (
	metaFile  = "meta.json"
	stateFile = "state.bin"
	sumsFile  = "SHA256SUMS"

	// maxSmallFile bounds the two files that are held in memory, and what may follow the last.
	maxSmallFile = 1 << 20
	// maxStateSize keeps a small archive from filling a server's disk without end.
	maxStateSize = 32 << 30
)

// The reasons for which a file is refused.
var (
	ErrNotArchive = errors.New("the file is not a snapshot")
	ErrCut        = errors.New("the snapshot is cut short")
	ErrDamaged    = errors.New("the snapshot is damaged")
)

// Meta describes the state in an archive.
type Meta = raft.SnapshotMeta

// Write writes an archive. save must write meta.Size bytes of state.
func Write(w io.Writer, meta Meta, created time.Time, save func(io.Writer) error) error {
	metaText, err := json.Marshal(meta)
	if err != nil {
		return err
	}
	zipped := gzip.NewWriter(w)
	archive := tar.NewWriter(zipped)
	var sums strings.Builder
	add := func(name string, size int64, fill func(io.Writer) error) error {
		if err := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o600, Size: size, ModTime: created}); err != nil {
			return err
		}
		hash := sha256.New()
		err := fill(io.MultiWriter(archive, hash))
		fmt.Fprintf(&sums, "%x  %s\n", hash.Sum(nil), name)
		return err
	}
	addText := func(name, text string) error {
		return add(name, int64(len(text)), func(w io.Writer) error {
			_, err := io.WriteString(w, text)
			return err
		})
	}
	if err := addText(metaFile, string(metaText)+"\n"); err != nil {
		return err
	}
	if err := add(stateFile, meta.Size, save); err != nil {
		return err
	}
	return errors.Join(addText(sumsFile, sums.String()), archive.Close(), zipped.Close())
}

// Read hands an archive's state to take, and then checks the whole archive: the
// state is sound only if Read returns no error. A fault of the archive is
// reported in place of an error of take, which it may have caused.
func Read(r io.Reader, take func(state io.Reader) error) (Meta, error) {
	zipped, err := gzip.NewReader(r)
	if errors.Is(err, gzip.ErrHeader) || errors.Is(err, io.EOF) {
		return Meta{}, fmt.Errorf("%w: it is not a gzipped archive", ErrNotArchive)
	} else if err != nil {
		return Meta{}, fault(err)
	}
	archive := &reader{Reader: tar.NewReader(zipped)}
	var takeErr error
	meta, err := archive.readAll(func(state io.Reader) { takeErr = take(state) })
	if err == nil {
		// gzip checks its own sum only at the very end.
		_, err = io.Copy(io.Discard, io.LimitReader(zipped, maxSmallFile))
	}
	if err != nil {
		return Meta{}, fault(err)
	}
	return meta, takeErr
}

func fault(err error) error {
	switch {
	case errors.Is(err, ErrNotArchive):
		return err
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return ErrCut
	}
	return fmt.Errorf("%w: %w", ErrDamaged, err)
}

type reader struct {
	*tar.Reader
	sums []string // a line of SHA256SUMS for each file read
}

func (r *reader) readAll(take func(io.Reader)) (meta Meta, err error) {
	metaText, err := r.text(metaFile)
	if err != nil {
		return meta, err
	}
	if err := json.Unmarshal(metaText, &meta); err != nil {
		return meta, fmt.Errorf("%s: %w", metaFile, err)
	}
	size, err := r.file(stateFile, maxStateSize, take)
	if err != nil {
		return meta, err
	}
	if size != meta.Size {
		return meta, fmt.Errorf("%s has %d bytes, and %s says %d", stateFile, size, metaFile, meta.Size)
	}
	found := r.sums
	listed, err := r.text(sumsFile)
	if err != nil {
		return meta, err
	}
	for i, name := range []string{metaFile, stateFile} {
		if !slices.Contains(strings.Split(string(listed), "\n"), found[i]) {
			return meta, fmt.Errorf("%s does not match its checksum", name)
		}
	}
	return meta, nil
}

// file lends the next file to take, which need not read all of it, and returns its size.
func (r *reader) file(name string, limit int64, take func(io.Reader)) (int64, error) {
	header, err := r.Next()
	switch {
	case err != nil:
		return 0, err
	case header.Name != name:
		return 0, fmt.Errorf("%w: it holds %q in place of %s", ErrNotArchive, header.Name, name)
	case header.Size > limit:
		return 0, fmt.Errorf("%s is larger than the limit of %d MiB", name, limit>>20)
	}
	hash := sha256.New()
	take(io.TeeReader(r, hash))
	_, err = io.Copy(hash, r) // meets again any error that take met
	r.sums = append(r.sums, fmt.Sprintf("%x  %s", hash.Sum(nil), name))
	return header.Size, err
}

func (r *reader) text(name string) (text []byte, err error) {
	_, err = r.file(name, maxSmallFile, func(file io.Reader) { text, _ = io.ReadAll(file) })
	return text, err
}
