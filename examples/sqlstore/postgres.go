package sqlstore

import (
	"context"
	"database/sql"

	_ "github.com/jackc/pgx/v5/stdlib" // the driver "pgx"

	"github.com/jobplan/jobplan/examples/drive"
)

type postgres struct{}

// lock takes an advisory lock for the schema, which lasts as long as the session. A Loop commits every few
// seconds, so the server can end the session of a leader that is frozen or cut off.
func (postgres) lock(ctx context.Context, conn *sql.Conn) (locked bool, err error) {
	const jobplan = 0x6a6f6270
	err = conn.QueryRowContext(ctx, `SELECT set_config('idle_session_timeout', '30s', false) IS NOT NULL
		AND pg_try_advisory_lock($1, coalesce((SELECT oid FROM pg_namespace WHERE nspname = current_schema()), 0)::int)`, jobplan).Scan(&locked)
	return locked, err
}

// commit is one statement, and so one round trip.
func (postgres) commit(ctx context.Context, conn *sql.Conn, term int64, records []drive.Record) (leads bool, err error) {
	var removed, uids, keys []string
	var definitions, statuses [][]byte
	for _, r := range records {
		if r.Removed {
			removed = append(removed, r.UID)
		} else {
			uids, keys, definitions, statuses = append(uids, r.UID), append(keys, r.Key), append(definitions, r.Definition), append(statuses, r.Status)
		}
	}
	err = conn.QueryRowContext(ctx, `WITH
		leads AS (SELECT FROM jobplan_lead WHERE term = $1 FOR SHARE),
		removed AS (DELETE FROM jobplan_objects WHERE uid = ANY ($2::text[]) AND cardinality($2::text[]) > 0 AND EXISTS (TABLE leads)),
		written AS (INSERT INTO jobplan_objects
			SELECT * FROM unnest($3::text[], $4::text[], $5::text[], $6::text[]) WHERE EXISTS (TABLE leads)`+onConflict+`)
		SELECT EXISTS (TABLE leads)`, term, removed, uids, keys, definitions, statuses).Scan(&leads)
	return leads, err
}

// tableSettings leaves room for a row's next statuses in its page, so that writing them leaves the index alone.
func (postgres) tableSettings() string { return ` WITH (fillfactor = 35)` }

func (postgres) close() error { return nil }
