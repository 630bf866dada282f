package state

import "go.etcd.io/bbolt"

var nodeMetaKey = []byte("node_meta")

// SetNodeMeta stores the node's dynamic metadata.
func (s *Store) SetNodeMeta(meta map[string]*string) error {
	return s.commit(func(tx *bbolt.Tx) error { return put(tx.Bucket(metaBucket), nodeMetaKey, &meta) })
}

// NodeMeta returns the node's dynamic metadata.
func (s *Store) NodeMeta() (map[string]*string, error) {
	return readMeta[map[string]*string](s, nodeMetaKey)
}

// readMeta returns a value of the meta bucket, which is zero if it was never stored.
func readMeta[T any](s *Store, key []byte) (value T, err error) {
	err = s.db.View(func(tx *bbolt.Tx) error {
		if data := tx.Bucket(metaBucket).Get(key); data != nil {
			return decode(data, &value)
		}
		return nil
	})
	return value, err
}
