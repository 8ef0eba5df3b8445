package store

import (
	"context"
	"sync"
	"testing"

	"github.com/jobplan/jobplan/examples/drive"
	"github.com/jobplan/jobplan/examples/drive/storetest"
)

// loopStore is the state as the loop has it, less the choice of the manifests' objects.
type loopStore struct {
	section Section
	close   func() error
}

func (s loopStore) Load(context.Context) ([]drive.Record, error) {
	values, err := s.section.Load()
	return Records(values), err
}

func (s loopStore) Commit(_ context.Context, records []drive.Record) error {
	return s.section.Write(Changes(records))
}

func (s loopStore) Close() error { return s.close() }

func TestTheStateKeepsThePromisesOfAStore(t *testing.T) {
	storetest.TestStore(t, func(t *testing.T) storetest.Open {
		dir := t.TempDir()
		return func() (drive.Store, error) {
			s, err := Open(dir)
			if err != nil {
				return nil, err
			}
			return loopStore{s.Section("engine"), sync.OnceValue(s.Close)}, nil
		}
	})
}
