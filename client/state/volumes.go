package state

import "go.etcd.io/bbolt"

var hostVolumesKey = []byte("host_volumes")

// HostVolume is a dynamic host volume, as its node knows it.
type HostVolume struct {
	ID, Name, Path string
	// Made says that the node made the directory, with those Parameters, and so may delete it.
	Made       bool
	Parameters map[string]string
}

// SetHostVolumes stores the node's dynamic volumes, by ID.
func (s *Store) SetHostVolumes(volumes map[string]HostVolume) error {
	return s.commit(func(tx *bbolt.Tx) error { return put(tx.Bucket(metaBucket), hostVolumesKey, &volumes) })
}

// HostVolumes returns the node's dynamic volumes, by ID.
func (s *Store) HostVolumes() (map[string]HostVolume, error) {
	return readMeta[map[string]HostVolume](s, hostVolumesKey)
}
