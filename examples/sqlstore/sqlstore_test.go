//go:build unix

package sqlstore_test

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/examples/drive"
	"github.com/jobplan/jobplan/examples/drive/storetest"
	"github.com/jobplan/jobplan/examples/sqlstore"
	"github.com/jobplan/jobplan/internal/postgrestest"
)

// eachKind runs a test on each kind of database, with a function that gives the source of an empty one.
func eachKind(t *testing.T, test func(t *testing.T, newSource func(*testing.T) string)) {
	t.Run("SQLite", func(t *testing.T) {
		test(t, func(t *testing.T) string { return filepath.Join(t.TempDir(), "jobs? #1 100%.db") })
	})
	t.Run("PostgreSQL", func(t *testing.T) {
		server := postgrestest.Start(t)
		var n atomic.Int32
		test(t, func(*testing.T) string { return server.NewDatabase(fmt.Sprint("test", n.Add(1))) })
	})
}

// inspect opens a database as a user would beside the store.
func inspect(t *testing.T, source string) *sql.DB {
	driver := "pgx"
	if !strings.HasPrefix(source, "postgres:") {
		driver, source = "sqlite", "file:"+strings.NewReplacer("%", "%25", "?", "%3f", "#", "%23").Replace(source)+"?_pragma=busy_timeout(5000)"
	}
	db, err := sql.Open(driver, source)
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func lead(t *testing.T, source string) (*sqlstore.Store, []drive.Record, error) {
	store, err := sqlstore.Open(source)
	require.NoError(t, err)
	t.Cleanup(func() { _ = store.Close() })
	records, err := store.Load(t.Context())
	return store, records, err
}

func TestItIsAStore(t *testing.T) {
	eachKind(t, func(t *testing.T, newSource func(*testing.T) string) {
		storetest.TestStore(t, func(t *testing.T) storetest.Open {
			source := newSource(t)
			return func() (drive.Store, error) { return sqlstore.Open(source) }
		})
	})
}

// The statements are those of version 1 of the schema. Never change them.
func TestVersion1OpensAndALaterOneIsLeftAlone(t *testing.T) {
	eachKind(t, func(t *testing.T, newSource func(*testing.T) string) {
		source := newSource(t)
		db := inspect(t, source)
		objects := `
			CREATE TABLE jobplan_objects (uid TEXT PRIMARY KEY, key TEXT NOT NULL, definition TEXT, status TEXT NOT NULL);
			INSERT INTO jobplan_objects VALUES ('u', 'k', '{"d":1}', '{"s":1}')`
		if strings.HasPrefix(source, "postgres:") {
			objects = `
			CREATE TABLE jobplan_log (start BIGINT PRIMARY KEY, lines TEXT COMPRESSION lz4 NOT NULL);
			INSERT INTO jobplan_log VALUES (100, E'u\x1f\x1f\x1f{}\x1ev\x1f"k"\x1f{}\x1f{}\x1e'),
				(119, E'u\x1f\x1f\x1f{"s":1}\x1ev\x1f\x1f\x1fremoved\x1eu\x1f"k"\x1f{"d":1}\x1f\x1e')`
		}
		_, err := db.Exec(`
			CREATE TABLE jobplan_lead (id INTEGER PRIMARY KEY CHECK (id = 1), version INTEGER NOT NULL, term BIGINT NOT NULL);
			INSERT INTO jobplan_lead VALUES (1, 1, 7);` + objects)
		require.NoError(t, err)
		store, records, err := lead(t, source)
		require.NoError(t, err)
		assert.Equal(t, []drive.Record{{UID: "u", Key: "k", Definition: []byte(`{"d":1}`), Status: []byte(`{"s":1}`)}}, records)
		require.NoError(t, store.Close())

		_, err = db.Exec(`UPDATE jobplan_lead SET version = 2`)
		require.NoError(t, err)
		_, _, err = lead(t, source)
		require.ErrorContains(t, err, "another release")
	})
}

func TestACommitIsConditionalEvenIfTheLockFails(t *testing.T) {
	eachKind(t, func(t *testing.T, newSource func(*testing.T) string) {
		source := newSource(t)
		store, _, err := lead(t, source)
		require.NoError(t, err)
		db := inspect(t, source)
		_, err = db.Exec(`UPDATE jobplan_lead SET term = term + 1`)
		require.NoError(t, err)
		for range 2 {
			require.ErrorIs(t, store.Commit(t.Context(), []drive.Record{{UID: "u", Definition: []byte("{}"), Status: []byte("{}")}}), drive.ErrTakenOver)
		}
		require.ErrorIs(t, db.QueryRow(`SELECT uid FROM jobplan_objects`).Scan(new(string)), sql.ErrNoRows)
	})
}

func TestALeaderOutlastsARestartUnlessAnotherTakesOver(t *testing.T) {
	server := postgrestest.Start(t)
	source := server.NewDatabase("test")
	first, _, err := lead(t, source)
	require.NoError(t, err)
	server.Crash()
	require.Error(t, first.Commit(t.Context(), nil))
	require.NoError(t, first.Commit(t.Context(), nil))

	server.Crash()
	_, _, err = lead(t, source)
	require.NoError(t, err)
	require.Error(t, first.Commit(t.Context(), nil))
	require.ErrorIs(t, first.Commit(t.Context(), nil), drive.ErrTakenOver)
}

func TestABadSourceIsRefused(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	for _, source := range []string{"", ":memory:", "file:jobs.db", "mysql://me:secret@/jobs", "host=/run dbname=jobs password=secret"} {
		_, err := sqlstore.Open(source)
		require.EqualError(t, err, "sqlstore: give the path of a SQLite file, or a postgres:// URL")
	}
	_, err := sqlstore.Open("missing/jobs.db")
	require.ErrorIs(t, err, os.ErrNotExist)
	_, _, err = lead(t, "postgres:///jobs?host="+dir)
	require.ErrorContains(t, err, "connect")

	text := []byte(strings.Repeat("These are somebody's notes.\n", 100))
	require.NoError(t, os.WriteFile("notes.txt", text, 0o600))
	_, _, err = lead(t, "notes.txt")
	require.ErrorContains(t, err, "notes.txt: file is not a database")
	after, _ := os.ReadFile("notes.txt")
	assert.Equal(t, text, after)
}

func TestARoleThatMayNotCreateTablesUsesThoseThatExist(t *testing.T) {
	source := postgrestest.Start(t).NewDatabase("test")
	store, _, err := lead(t, source)
	require.NoError(t, err)
	require.NoError(t, store.Close())
	_, err = inspect(t, source).Exec(`REVOKE CREATE ON SCHEMA public FROM PUBLIC; CREATE ROLE app LOGIN; GRANT ALL ON jobplan_lead, jobplan_log TO app`)
	require.NoError(t, err)
	store, _, err = lead(t, strings.Replace(source, "test@", "app@", 1))
	require.NoError(t, err)
	require.NoError(t, store.Commit(t.Context(), []drive.Record{{UID: "u", Key: "k", Definition: []byte("{}"), Status: []byte("{}")}}))
}

func TestTheFilesAreTheUsersAlone(t *testing.T) {
	dir := t.TempDir()
	_, _, err := lead(t, filepath.Join(dir, "jobs.db"))
	require.NoError(t, err)
	entries, _ := os.ReadDir(dir)
	require.NotEmpty(t, entries)
	for _, entry := range entries {
		info, _ := entry.Info()
		assert.EqualValues(t, 0o600, info.Mode(), entry.Name())
	}
}
