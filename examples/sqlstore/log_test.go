//go:build unix

package sqlstore_test

import (
	"database/sql"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/jobplan/jobplan/examples/drive"
	"github.com/jobplan/jobplan/examples/sqlstore"
	"github.com/jobplan/jobplan/internal/postgrestest"
)

func padded(n, size int) []byte {
	return fmt.Appendf(nil, `{"n":%d,"pad":"%s"}`, n, strings.Repeat("é", size/2))
}

func viewed(t require.TestingT, db *sql.DB) (records []drive.Record) {
	rows, err := db.Query(`SELECT uid, key, definition, status FROM jobplan_objects`)
	require.NoError(t, err)
	defer rows.Close()
	for rows.Next() {
		var r drive.Record
		require.NoError(t, rows.Scan(&r.UID, &r.Key, &r.Definition, &r.Status))
		records = append(records, r)
	}
	require.NoError(t, rows.Err())
	return records
}

func logSize(t require.TestingT, db *sql.DB) (size int) {
	require.NoError(t, db.QueryRow(`SELECT coalesce(sum(octet_length(lines)), 0) FROM jobplan_log`).Scan(&size))
	return size
}

func TestTheLogAndItsViewKeepTheLatestRecordsThroughRestartsAndLostSessions(t *testing.T) {
	source := postgrestest.Start(t).NewDatabase("test")
	db := inspect(t, source)
	rapid.Check(t, func(t *rapid.T) {
		store, err := sqlstore.Open(source)
		require.NoError(t, err)
		defer store.Close()
		_, err = db.Exec(`DROP TABLE IF EXISTS jobplan_lead, jobplan_log CASCADE`)
		require.NoError(t, err)
		_, err = store.Load(t.Context())
		require.NoError(t, err)

		want, n := map[string]drive.Record{}, 0
		text := func() []byte { n++; return padded(n, rapid.SampledFrom([]int{0, 100, 30_000}).Draw(t, "size")) }
		for range rapid.IntRange(1, 20).Draw(t, "commits") {
			var records []drive.Record
			for _, uid := range rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c", "d"}), 0, 5).Draw(t, "uids") {
				r := drive.Record{UID: uid, Key: "\x1e\x1f\"\\\n<日>" + uid, Status: text(), Removed: rapid.IntRange(0, 5).Draw(t, "fate") == 0}
				if want[uid].Definition == nil || rapid.IntRange(0, 3).Draw(t, "edit") == 0 {
					r.Definition = text()
				}
				records = append(records, r)
				if r.Definition == nil {
					r.Definition = want[uid].Definition
				}
				want[uid] = r
				if r.Removed {
					delete(want, uid)
				}
			}
			if rapid.IntRange(0, 30).Draw(t, "cut") == 30 {
				_, err = db.Exec(`SELECT pg_terminate_backend(pid, 5000) FROM pg_locks WHERE locktype = 'advisory'`)
				require.NoError(t, err)
				require.Error(t, store.Commit(t.Context(), records))
			}
			require.NoError(t, store.Commit(t.Context(), records))
			if rapid.IntRange(0, 5).Draw(t, "restart") == 0 {
				loaded, err := store.Load(t.Context())
				require.NoError(t, err)
				require.ElementsMatch(t, slices.Collect(maps.Values(want)), loaded)
			}
		}
		require.ElementsMatch(t, slices.Collect(maps.Values(want)), viewed(t, db))
	})
}

func TestTheLogStaysInProportionToItsRecords(t *testing.T) {
	const megabyte = 1 << 20
	source := postgrestest.Start(t).NewDatabase("test")
	db := inspect(t, source)
	store, _, err := lead(t, source)
	require.NoError(t, err)
	var records []drive.Record
	for i := range 400 {
		records = append(records, drive.Record{UID: fmt.Sprint(i), Key: "k", Definition: padded(i, megabyte/100), Status: []byte("{}")})
	}
	require.NoError(t, store.Commit(t.Context(), records))
	for i := range 300 {
		records[0].Status = padded(i, megabyte/10)
		require.NoError(t, store.Commit(t.Context(), []drive.Record{{UID: "0", Status: records[0].Status}}))
		require.Less(t, logSize(t, db), 10*megabyte, "the records take 4 MiB")
	}
	loaded, err := store.Load(t.Context())
	require.NoError(t, err)
	require.ElementsMatch(t, records, loaded)

	for i := range records {
		records[i].Removed = true
	}
	require.NoError(t, store.Commit(t.Context(), records))
	for range 10 { // as an idle Loop does
		require.NoError(t, store.Commit(t.Context(), nil))
	}
	require.LessOrEqual(t, logSize(t, db), 64<<10)
}

func TestADamagedLogIsRefusedAndLeftAlone(t *testing.T) {
	server := postgrestest.Start(t)
	for i, c := range []struct{ edit, cause string }{
		{`DELETE FROM jobplan_log WHERE start = 12`, "starts at 24: the row before it ends at 12"},
		{`UPDATE jobplan_log SET lines = left(lines, -1) WHERE start = 24`, "starts at 24: it has a damaged line"},
		{`UPDATE jobplan_log SET lines = replace(lines, '"k"', 'key')`, "starts at 0: it has a damaged key"},
	} {
		source := server.NewDatabase(fmt.Sprint("test", i))
		db := inspect(t, source)
		store, _, err := lead(t, source)
		require.NoError(t, err)
		for range 3 {
			require.NoError(t, store.Commit(t.Context(), []drive.Record{{UID: "u", Key: "k", Definition: []byte("{}"), Status: []byte("{}")}}))
		}
		_, err = db.Exec(c.edit)
		require.NoError(t, err)
		before := logSize(t, db)
		_, err = store.Load(t.Context())
		require.ErrorContains(t, err, c.cause)
		require.ErrorContains(t, store.Commit(t.Context(), nil), c.cause)
		require.Equal(t, before, logSize(t, db))
	}
}

func TestARowThatIsEditedUnderTheLeaderIsNotDropped(t *testing.T) {
	source := postgrestest.Start(t).NewDatabase("test")
	db := inspect(t, source)
	store, _, err := lead(t, source)
	require.NoError(t, err)
	require.NoError(t, store.Commit(t.Context(), []drive.Record{
		{UID: "a", Key: "a", Definition: []byte(`"secret"`), Status: padded(0, 100_000)},
		{UID: "b", Key: "b", Definition: []byte("{}"), Status: []byte("{}")}}))
	_, err = db.Exec(`UPDATE jobplan_log SET lines = replace(lines, 'secret', '')`)
	require.NoError(t, err)
	require.ErrorContains(t, store.Commit(t.Context(), []drive.Record{{UID: "a", Status: []byte("{}")}}), "a row was changed")
	require.Len(t, viewed(t, db), 2)
}

func TestARecordThatWouldDamageTheLogIsRefused(t *testing.T) {
	store, _, err := lead(t, postgrestest.Start(t).NewDatabase("test"))
	require.NoError(t, err)
	for _, r := range []drive.Record{{UID: "\x1f", Status: []byte("{}")}, {UID: "u", Status: []byte("\x1e")}} {
		require.ErrorContains(t, store.Commit(t.Context(), []drive.Record{r}), "has a control character")
	}
	loaded, err := store.Load(t.Context())
	require.NoError(t, err)
	require.Empty(t, loaded)
}

func TestTheLogIsTheSameInEachOfTheDriversQueryModes(t *testing.T) {
	server := postgrestest.Start(t)
	want := []drive.Record{{UID: "u", Key: "k", Definition: []byte(`{"d":"\\ ' é"}`), Status: []byte("{}")}}
	for _, mode := range []string{"cache_statement", "cache_describe", "describe_exec", "exec", "simple_protocol"} {
		store, _, err := lead(t, server.NewDatabase(mode)+"&default_query_exec_mode="+mode)
		require.NoError(t, err, mode)
		require.NoError(t, store.Commit(t.Context(), want), mode)
		loaded, err := store.Load(t.Context())
		require.NoError(t, err, mode)
		require.Equal(t, want, loaded, mode)
	}
}

func TestADatabaseThatCannotHoldAllTextIsRefused(t *testing.T) {
	source := postgrestest.Start(t).NewDatabase("first")
	_, err := inspect(t, source).Exec(`CREATE DATABASE latin ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0`)
	require.NoError(t, err)
	_, _, err = lead(t, strings.Replace(source, "first", "latin", 1))
	require.ErrorContains(t, err, "encoding is LATIN1, and must be UTF8")
}
