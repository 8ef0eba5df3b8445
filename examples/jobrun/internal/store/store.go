// Package store keeps records in a directory, for one process at a time. It is
// bbolt with what bbolt leaves to its user: a format version, a checksum of the
// contents, and an error in place of a panic when the file is damaged.
package store

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc64"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// FileName is the name of the database in its directory.
const FileName = "state.db"

// version covers the layout here, and the records that jobrun puts in it. Any write raises a state
// of firstVersion to it.
const firstVersion, version = "1", "2"

// lockPatience lets a process that has just been killed give up its lock.
const lockPatience = time.Second

var (
	metaBucket, recordBucket = []byte("meta"), []byte("records")
	versionKey, checksumKey  = []byte("version"), []byte("checksum")
)

// Why a state cannot be opened. Open has then written nothing.
var (
	ErrInUse   = errors.New("is in use by another jobrun")
	ErrDamaged = errors.New("is damaged")
	ErrVersion = errors.New("was written by another version of jobrun")
)

// Store is an open state directory. It is safe for concurrent use.
type Store struct {
	db   *bolt.DB
	path string

	mu      sync.Mutex // is held for each write
	written bool
	room    room
}

// Open locks the state in dir and checks all of it. It creates what is missing,
// for the user alone to read.
func Open(dir string) (*Store, error) {
	s := &Store{path: filepath.Join(dir, FileName)}
	if err := s.create(); err != nil {
		return nil, fmt.Errorf("cannot create the state in %s: %w", dir, err)
	}
	var pathError *fs.PathError
	switch err := s.open(); {
	case err == nil:
		s.removeDrafts()
		return s, nil
	case errors.Is(err, bolterrors.ErrTimeout):
		return nil, fmt.Errorf("the state %s %w", s.path, ErrInUse)
	case errors.Is(err, ErrVersion):
		return nil, fmt.Errorf("the state %s %w", s.path, err)
	case errors.As(err, &pathError):
		return nil, fmt.Errorf("cannot open the state: %w", err)
	default:
		return nil, s.Damaged(err)
	}
}

// Damaged returns the error for a state that makes no sense.
func (s *Store) Damaged(cause error) error {
	return fmt.Errorf("the state %s %w (%w). It was left as it is: restore it, or remove it to start afresh", s.path, ErrDamaged, cause)
}

const draftPrefix = FileName + ".draft"

// create makes the file under another name and then links it, so that a crash or a
// full disk leaves either a whole state or none. An empty file is thus damage.
func (s *Store) create() error {
	if _, err := os.Lstat(s.path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	dir := filepath.Dir(s.path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(dir, draftPrefix)
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	db, err := bolt.Open(draft.Name(), 0, &bolt.Options{OpenFile: func(string, int, fs.FileMode) (*os.File, error) { return draft, nil }})
	if err != nil {
		return err
	}
	if err := errors.Join(db.Update(initialize), db.Close()); err != nil {
		return err
	}
	if err := os.Link(draft.Name(), s.path); err != nil {
		if _, missing := os.Lstat(s.path); missing != nil { // or else another process came first
			return err
		}
	}
	if d, err := os.Open(dir); err == nil {
		_ = d.Sync() // makes the new name durable, on the systems that can
		d.Close()
	}
	return nil
}

func initialize(tx *bolt.Tx) error {
	meta, err := tx.CreateBucket(metaBucket)
	if err != nil {
		return err
	}
	_, err = tx.CreateBucket(recordBucket)
	return errors.Join(err, meta.Put(versionKey, []byte(version)), meta.Put(checksumKey, make([]byte, 8)))
}

// removeDrafts clears up after a process that was killed in create or KeepRoom.
func (s *Store) removeDrafts() {
	dir := filepath.Dir(s.path)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), draftPrefix) {
			os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}

func (s *Store) open() (err error) {
	var file *os.File
	// bbolt maps the file and trusts it, so damage shows as a panic or a fault.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
		if err != nil && s.db != nil {
			s.db.Close()
		} else if err != nil {
			file.Close()
		}
	}()
	file, err = os.OpenFile(s.path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	if info, err := file.Stat(); err == nil && info.Size() == 0 {
		return errors.New("the file is empty")
	}
	s.db, err = bolt.Open(s.path, 0, &bolt.Options{
		Timeout:  lockPatience,
		OpenFile: func(string, int, fs.FileMode) (*os.File, error) { return file, nil },
	})
	if err != nil {
		return err
	}
	return s.db.View(func(tx *bolt.Tx) error {
		if err := checkPages(tx, file); err != nil {
			return err
		}
		if err := checkRecords(tx); err != nil {
			return err
		}
		var first error // of the damage that would show only in a later write
		for err := range tx.Check() {
			first = cmp.Or(first, err)
		}
		return first
	})
}

func checkRecords(tx *bolt.Tx) error {
	meta, records := tx.Bucket(metaBucket), tx.Bucket(recordBucket)
	if meta == nil || meta.Get(versionKey) == nil {
		return errors.New("it has no version")
	}
	if found := meta.Get(versionKey); string(found) != version && string(found) != firstVersion {
		return fmt.Errorf("%w: its format is %.20q, and this one reads %q", ErrVersion, found, version)
	}
	if records == nil {
		return errors.New("it has no records")
	}
	var sum uint64
	cursor := records.Cursor()
	for key, value := cursor.First(); key != nil; key, value = cursor.Next() {
		if value == nil {
			return errors.New("a record has no value")
		}
		sum += checksum(key, value)
	}
	if !bytes.Equal(meta.Get(checksumKey), binary.BigEndian.AppendUint64(nil, sum)) {
		return errors.New("its checksum is wrong")
	}
	return nil
}

// checksum is one record's share of a sum, which can thus follow each change.
func checksum(key, value []byte) uint64 {
	if value == nil {
		return 0
	}
	table := crc64.MakeTable(crc64.ECMA)
	return crc64.Update(crc64.Checksum(key, table), table, value)
}

// Close gives up the lock.
func (s *Store) Close() error {
	s.FreeRoom()
	if s.written {
		// bbolt takes damage to its newest header for an unfinished write, and goes back
		// to the one before. After this, that one is just as good. Nothing is lost if it fails.
		_ = s.db.Update(func(*bolt.Tx) error { return nil })
	}
	return s.db.Close()
}
