package drive

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
)

// Store keeps a Loop's objects. The Loop reads it once, and is then its only writer. Package storetest
// tells whether a Store keeps these promises.
type Store interface {
	// Load takes the lead, and returns every record in any order. It may wait until another Store over
	// the same data gives up the lead, or take it away.
	Load(ctx context.Context) ([]Record, error)
	// Commit makes all of the records durable or none, on condition that no other Store has taken the
	// lead since Load. Otherwise it returns ErrTakenOver, even if there are no records. Calls come one at
	// a time, and one that has failed may be repeated although it took effect.
	Commit(ctx context.Context, records []Record) error
}

// ErrTakenOver says that another Loop has the store, so that this one can save nothing more.
var ErrTakenOver = errors.New("drive: another Loop has taken the store over")

// Record is the stored form of one object.
type Record struct {
	// UID identifies the record. Key is the object's, and a deleted object may share it with its successor.
	UID, Key string
	// Definition and Status are JSON. A record's first commit has both. In a later one, a nil Definition
	// leaves the stored one as it is.
	Definition, Status []byte
	// Removed, in a commit, deletes the record if it is there.
	Removed bool
}

// Memory holds records for as long as the program runs, which lets a test restart a Loop. The zero value
// is empty.
type Memory struct {
	mu      sync.Mutex
	records map[string]Record
	leader  *memoryStore
}

// Store returns a new Store over the records. Its Load takes the lead away from the others.
func (m *Memory) Store() Store { return &memoryStore{m} }

type memoryStore struct{ *Memory }

func (s *memoryStore) Load(context.Context) ([]Record, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.leader = s
	if s.records == nil {
		s.records = map[string]Record{}
	}
	return slices.Collect(maps.Values(s.records)), nil
}

func (s *memoryStore) Commit(_ context.Context, records []Record) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.leader != s {
		return ErrTakenOver
	}
	for _, r := range records {
		if r.Definition == nil {
			r.Definition = s.records[r.UID].Definition
		}
		s.records[r.UID] = r
		if r.Removed {
			delete(s.records, r.UID)
		}
	}
	return nil
}
