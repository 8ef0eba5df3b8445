package pool

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/jobplan/jobplan/jobctl"
)

// Row is what has to be remembered of a Pod, since the backend will not.
type Row struct {
	Name                                string
	Slot, Attempt                       int32
	Created, Started, Deleted, Finished time.Time
	Released                            bool

	// Once Finished is set, the first of these that is not zero says how the Pod failed.
	Disowned bool                    // another task had its tags
	Mishap   jobctl.PodConditionType // PodLost or PodRefused
	ExitCode int32
}

func (r Row) ended() bool { return !r.Finished.IsZero() }

// Table holds a Row for each Job's UID and Pod's name. A write is durable on return.
type Table interface {
	// Rows returns a Job's rows by name.
	Rows(ctx context.Context, uid string) (map[string]Row, error)
	Put(ctx context.Context, uid string, row Row) error
	Drop(ctx context.Context, uid, name string) error
}

// MemoryTable stands in for a database. Its zero value is empty.
type MemoryTable struct {
	mu   sync.Mutex
	jobs map[string]map[string]Row
}

// Rows implements Table.
func (t *MemoryTable) Rows(_ context.Context, uid string) (map[string]Row, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return maps.Clone(t.jobs[uid]), nil
}

// Put implements Table.
func (t *MemoryTable) Put(_ context.Context, uid string, row Row) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.jobs == nil {
		t.jobs = map[string]map[string]Row{}
	}
	if t.jobs[uid] == nil {
		t.jobs[uid] = map[string]Row{}
	}
	t.jobs[uid][row.Name] = row
	return nil
}

// Drop implements Table.
func (t *MemoryTable) Drop(_ context.Context, uid, name string) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.jobs[uid], name)
	if len(t.jobs[uid]) == 0 {
		delete(t.jobs, uid)
	}
	return nil
}
