package msgpack

import "github.com/hashicorp/go-msgpack/v2/codec"

// MarshalByLibrary is what Marshal must agree with.
func MarshalByLibrary(v any) (data []byte, err error) {
	err = codec.NewEncoderBytes(&data, handle).Encode(v)
	return data, err
}
