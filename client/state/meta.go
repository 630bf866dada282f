package state

import "go.etcd.io/bbolt"

var nodeMetaKey = []byte("node_meta")

// SetNodeMeta stores the node's dynamic metadata.
func (s *Store) SetNodeMeta(meta map[string]*string) error {
	return s.commit(func(tx *bbolt.Tx) error { return put(tx.Bucket(metaBucket), nodeMetaKey, &meta) })
}

// NodeMeta returns the node's dynamic metadata.
func (s *Store) NodeMeta() (meta map[string]*string, err error) {
	err = s.db.View(func(tx *bbolt.Tx) error {
		if data := tx.Bucket(metaBucket).Get(nodeMetaKey); data != nil {
			return decode(data, &meta)
		}
		return nil
	})
	return meta, err
}
