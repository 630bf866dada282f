package httpapi

import (
	"bytes"
	"compress/gzip"
	"net/http"
	"strconv"
	"strings"
	"sync"
)

// compressors are kept because each takes about a megabyte to make.
var compressors = sync.Pool{New: func() any {
	w, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // the level is valid
	return w
}}

func compress(body []byte) []byte {
	var out bytes.Buffer
	w := compressors.Get().(*gzip.Writer)
	w.Reset(&out)
	_, _ = w.Write(body) // a buffer takes everything
	_ = w.Close()
	compressors.Put(w)
	return out.Bytes()
}

func acceptsGzip(h http.Header) bool {
	for _, line := range h.Values("Accept-Encoding") {
		for entry := range strings.SplitSeq(strings.ToLower(line), ",") {
			coding, weight, weighted := strings.Cut(strings.ReplaceAll(entry, " ", ""), ";q=")
			if coding == "gzip" {
				q, _ := strconv.ParseFloat(weight, 64)
				return !weighted || q > 0
			}
		}
	}
	return false
}
