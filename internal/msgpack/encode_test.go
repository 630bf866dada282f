package msgpack_test

import (
	"math"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/msgpack"
	"github.com/drover-sched/drover/internal/op"
)

func mustAgree(t *testing.T, v any) {
	t.Helper()
	want, wantErr := msgpack.MarshalByLibrary(v)
	got, err := msgpack.Marshal(v)
	if must.Eq(t, wantErr == nil, err == nil, must.Sprintf("%T: %v, and the library %v", v, err, wantErr)); err == nil {
		must.True(t, string(want) == string(got), must.Sprintf("%T:\n%.2000q, and the library\n%.2000q", v, got, want))
	}
}

// fill sets v at random. A map gets one entry at most, since their order is not fixed.
func fill(r *rand.Rand, v reflect.Value, depth int) {
	if depth == 0 || r.IntN(6) == 0 {
		return
	}
	switch t := v.Type(); {
	case t.Kind() == reflect.Struct && t != reflect.TypeFor[time.Time]():
		for _, field := range v.Fields() {
			fill(r, field, depth-1)
		}
	case !v.CanSet():
	case t.Kind() == reflect.Struct:
		v.Set(reflect.ValueOf(time.Unix(r.Int64N(1<<32), r.Int64N(1e9)).In(time.FixedZone("", 3600*r.IntN(3)))))
	case v.CanInt():
		v.SetInt(int64(r.Uint64()) >> r.IntN(64))
	case v.CanUint():
		v.SetUint(r.Uint64() >> r.IntN(64))
	case v.CanFloat():
		v.SetFloat(r.NormFloat64())
	case t.Kind() == reflect.Bool:
		v.SetBool(true)
	case t.Kind() == reflect.String:
		v.SetString(strings.Repeat("é", r.IntN(20)))
	case t.Kind() == reflect.Pointer:
		v.Set(reflect.New(t.Elem()))
		fill(r, v.Elem(), depth-1)
	case t.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(t, r.IntN(3), 2))
		for i := range v.Len() {
			fill(r, v.Index(i), depth-1)
		}
	case t.Kind() == reflect.Map:
		if v.Set(reflect.MakeMap(t)); r.IntN(4) > 0 {
			key, value := reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
			fill(r, key, 1)
			fill(r, value, depth-1)
			v.SetMapIndex(key, value)
		}
	case t == reflect.TypeFor[any]():
		kinds := []any{"", 0, 0.0, false, []any{}, map[string]any{}, []map[string]any{}}
		held := reflect.New(reflect.TypeOf(kinds[r.IntN(len(kinds))])).Elem()
		fill(r, held, depth-1)
		v.Set(held)
	}
}

func TestEveryMessageIsEncodedAsTheLibraryWould(t *testing.T) {
	for _, d := range op.All() {
		r := rand.New(rand.NewPCG(1, 2))
		for range 20 {
			messages := []any{d.NewRequest()}
			if !d.Streams {
				messages = append(messages, d.NewReply())
			}
			for _, message := range messages {
				fill(r, reflect.ValueOf(message).Elem(), 16)
				mustAgree(t, message)
			}
		}
	}
}

type (
	Inner  struct{ A, B int }
	hidden struct{ C string }
	Name   string
	octet  uint8
	tree   struct {
		Left  *tree
		Right []tree
	}
)

func TestUnusualValuesAreEncodedAsTheLibraryWould(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for _, shape := range []any{
		tree{}, float32(0), [3]byte{}, [2]int{}, []octet{}, map[int]**bool{}, netip.Addr{}, time.Time{},
		struct{ *Inner }{}, struct{ Name }{}, struct{ time.Time }{},
		struct {
			hidden
			Inner
			_ int
			F func()
		}{},
		struct {
			Inner
			A string
		}{},
		struct {
			hidden
			A int            `codec:"z,omitempty"`
			B []int          `codec:",omitempty"`
			D map[string]int `codec:",omitempty"`
			E *int           `codec:",omitempty"`
			F any            `codec:",omitempty"`
			G int            `codec:"-"`
		}{},
		struct {
			T time.Time `codec:",omitempty"`
			I Inner     `codec:",omitempty"`
			L tree      `codec:",omitempty"`
		}{},
		struct {
			E struct{ time.Time } `codec:",omitempty"`
		}{},
		struct {
			model.TaskState
			Extra int
		}{},
	} {
		for range 50 {
			v := reflect.New(reflect.TypeOf(shape))
			fill(r, v.Elem(), 6)
			mustAgree(t, v.Interface())
			mustAgree(t, v.Elem().Interface())
		}
	}
	mustAgree(t, nil)
	mustAgree(t, []complex128{1})
	for _, edge := range []int64{0, 15, 31, 32, math.MaxInt8, math.MaxUint8, math.MaxInt16, math.MaxUint16, math.MaxInt32, math.MaxUint32} {
		for _, n := range []int64{edge, edge + 1, edge + 2} {
			mustAgree(t, []any{n, -n, uint64(n)})
			if n < 1<<17 {
				mustAgree(t, []any{strings.Repeat("x", int(n)), make([]byte, n), make([]bool, n)})
			}
		}
	}
}

func BenchmarkEncode(b *testing.B) {
	var alloc model.Allocation
	fill(rand.New(rand.NewPCG(5, 6)), reflect.ValueOf(&alloc).Elem(), 8)
	for name, marshal := range map[string]func(any) ([]byte, error){
		"library": msgpack.MarshalByLibrary,
		"ours":    func(v any) ([]byte, error) { return msgpack.Marshal(v) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, _ = marshal(&alloc)
			}
		})
	}
}
