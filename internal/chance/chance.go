// Package chance makes the random choices that change what an agent does, such
// as how long it waits. They come from crypto/rand.Reader, as IDs do, since that
// is the one source which the simulation can seed.
package chance

import (
	crypto "crypto/rand"
	"encoding/binary"
	"math/rand/v2"
	"time"
)

type source struct{}

func (source) Uint64() uint64 {
	var raw [8]byte
	_, _ = crypto.Read(raw[:]) // never fails, by its contract
	return binary.LittleEndian.Uint64(raw[:])
}

// Below returns a duration from zero up to limit, which must be positive.
func Below(limit time.Duration) time.Duration {
	return time.Duration(rand.New(source{}).Int64N(int64(limit)))
}

// New returns a fast generator for one goroutine.
func New() *rand.Rand { return rand.New(rand.NewPCG(source{}.Uint64(), source{}.Uint64())) }
