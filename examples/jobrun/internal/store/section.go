package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"

	bolt "go.etcd.io/bbolt"
)

// Section is the records of one writer. It is a journal for the process executor.
type Section struct {
	store  *Store
	prefix string
}

// Section returns the section of that name.
func (s *Store) Section(name string) Section { return Section{s, name + "/"} }

// Load returns all the section's records.
func (s Section) Load() (map[string][]byte, error) {
	records, prefix := map[string][]byte{}, []byte(s.prefix)
	return records, s.store.db.View(func(tx *bolt.Tx) error {
		cursor := tx.Bucket(recordBucket).Cursor()
		for key, value := cursor.Seek(prefix); bytes.HasPrefix(key, prefix); key, value = cursor.Next() {
			records[string(key[len(prefix):])] = bytes.Clone(value)
		}
		return nil
	})
}

// Write makes all the changes durable, or none. A nil value deletes its key.
func (s Section) Write(changes map[string][]byte) error {
	s.store.mu.Lock()
	defer s.store.mu.Unlock()
	s.store.written = true
	err := s.store.db.Update(func(tx *bolt.Tx) error {
		meta, records := tx.Bucket(metaBucket), tx.Bucket(recordBucket)
		sum := binary.BigEndian.Uint64(meta.Get(checksumKey))
		// Out of order, the insertions of one transaction take quadratic time.
		for _, name := range slices.Sorted(maps.Keys(changes)) {
			key, value := []byte(s.prefix+name), changes[name]
			sum += checksum(key, value) - checksum(key, records.Get(key))
			if err := put(records, key, value); err != nil {
				return err
			}
		}
		return errors.Join(meta.Put(checksumKey, binary.BigEndian.AppendUint64(nil, sum)), meta.Put(versionKey, []byte(version)))
	})
	if err != nil {
		return fmt.Errorf("cannot write the state %s, which stays as it was last saved: %w", s.store.path, err)
	}
	return s.store.db.View(func(tx *bolt.Tx) error {
		s.store.room.grow(tx.Size())
		return nil
	})
}

func put(bucket *bolt.Bucket, key, value []byte) error {
	if value == nil {
		return bucket.Delete(key)
	}
	return bucket.Put(key, value)
}
