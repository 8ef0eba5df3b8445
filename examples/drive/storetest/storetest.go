// Package storetest tells whether a store keeps the promises of [drive.Store].
package storetest

import (
	"context"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/examples/drive"
)

// Open returns another Store over the same data. It may fail while one of them leads. A Store that is an
// [io.Closer] must give up the lead in Close, and may be closed twice.
type Open func() (drive.Store, error)

// TestStore runs each trial as a subtest, on the empty data that setUp provides.
func TestStore(t *testing.T, setUp func(t *testing.T) Open) {
	for name, run := range map[string]func(*trial){
		"keeps what is committed":           keepsWhatIsCommitted,
		"keeps any key and large records":   keepsAnything,
		"commits all or nothing":            commitsAllOrNothing,
		"lets only the leader save":         letsOnlyTheLeaderSave,
		"takes a commit twice without harm": takesACommitTwice,
	} {
		t.Run(name, func(t *testing.T) {
			trial := &trial{T: t, open: setUp(t)}
			require.Empty(t, trial.restart(), "the data is not empty at first")
			run(trial)
		})
	}
}

type trial struct {
	*testing.T
	open  Open
	store drive.Store
}

func closeStore(store drive.Store) {
	if closer, ok := store.(io.Closer); ok {
		_ = closer.Close()
	}
}

// restart puts a new Store in the place of the last, and returns what it loads.
func (t *trial) restart() []drive.Record {
	closeStore(t.store)
	store, err := t.open()
	require.NoError(t, err)
	t.Cleanup(func() { closeStore(store) })
	records, err := store.Load(t.Context())
	require.NoError(t, err)
	t.store = store
	return records
}

func (t *trial) commit(records ...drive.Record) {
	require.NoError(t, t.store.Commit(t.Context(), records))
}

// holds requires that a restart finds just these records.
func (t *trial) holds(want ...drive.Record) {
	got := map[string]drive.Record{}
	loaded := t.restart()
	for _, r := range loaded {
		got[r.UID] = r
	}
	require.Len(t, loaded, len(want))
	for _, r := range want {
		require.Equal(t, r, got[r.UID])
	}
}

func record(uid, text string) drive.Record {
	return drive.Record{UID: uid, Key: "key of " + uid, Definition: fmt.Appendf(nil, `{"d":%q}`, text), Status: fmt.Appendf(nil, `{"s":%q}`, text)}
}

func many(n int, text string) (records []drive.Record) {
	for i := range n {
		records = append(records, record(fmt.Sprint("uid-", i), text))
	}
	return records
}

func keepsWhatIsCommitted(t *trial) {
	t.commit()
	t.commit(record("a", "first"), record("b", "first"), record("c", "first"))
	t.holds(record("a", "first"), record("b", "first"), record("c", "first"))

	statusOnly, removed, absent := record("a", "second"), record("c", "second"), record("d", "second")
	statusOnly.Definition, removed.Removed, absent.Removed = nil, true, true
	t.commit(statusOnly, record("b", "second"), removed, absent)
	statusOnly.Definition = record("a", "first").Definition
	t.holds(statusOnly, record("b", "second"))
}

func keepsAnything(t *trial) {
	records := append(many(5000, "small"), record("large", strings.Repeat("long ", 1<<20)), record("quoted", `'); -- \ {,} "日本"`))
	for i, key := range []string{"shared", "shared", "Shared", `'"\%_ {a,b} $1 ?`, "NULL", "007", "日本語/🙂\n", strings.Repeat("k", 1024)} {
		records[i].Key = key
	}
	t.commit(records...)
	t.holds(records...)
}

// commitsAllOrNothing cuts commits short at different moments.
func commitsAllOrNothing(t *trial) {
	const n = 2000
	t.commit(many(n, "first")...)
	for wait := time.Duration(0); wait < 50*time.Millisecond; wait = 2*wait + time.Millisecond {
		ctx, cancel := context.WithTimeout(t.Context(), wait)
		records := many(n, wait.String())
		err := t.store.Commit(ctx, records)
		cancel()
		loaded := t.restart()
		require.Len(t, loaded, n)
		for _, r := range loaded {
			require.Equal(t, loaded[0].Status, r.Status, "a commit took effect in part")
		}
		if err == nil {
			require.Equal(t, records[0].Status, loaded[0].Status)
		}
	}
}

func takesACommitTwice(t *trial) {
	t.commit(record("gone", "first"))
	gone := record("gone", "first")
	gone.Removed = true
	for range 2 {
		t.commit(record("a", "first"), gone)
	}
	t.holds(record("a", "first"))
}

// letsOnlyTheLeaderSave allows a rival to take the lead, to wait for it, or to be refused.
func letsOnlyTheLeaderSave(t *trial) {
	t.commit(record("a", "first"))
	ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
	defer cancel()
	rival, err := t.open()
	if err == nil {
		defer closeStore(rival)
		_, err = rival.Load(ctx)
	}
	leader, want := t.store, record("a", "second")
	if err == nil {
		require.ErrorIs(t, leader.Commit(t.Context(), nil), drive.ErrTakenOver, "a Store that has lost the lead says that it leads")
		require.ErrorIs(t, leader.Commit(t.Context(), []drive.Record{record("b", "stale")}), drive.ErrTakenOver)
		t.store = rival
	}
	t.commit(want)
	t.holds(want)
	require.Error(t, leader.Commit(t.Context(), []drive.Record{record("a", "stale")}), "a former leader can still save")
	t.holds(want)
}
