package sqlstore

import (
	"context"
	"database/sql"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/jobplan/jobplan/examples/drive"
)

// postgres keeps the records in a log. Updating a row for each would cost the server about as much as a
// short Job costs the Loop.
type postgres struct {
	// log is nil until this session has read the stored one. A commit that fails ends the session.
	log *log
}

// schema has the log, and a view of its present records for users to read. The default compression is too slow.
func (*postgres) schema() string {
	return `
	CREATE TABLE jobplan_log (start BIGINT PRIMARY KEY, lines TEXT COMPRESSION lz4 NOT NULL);
	CREATE VIEW jobplan_objects AS SELECT * FROM (
		SELECT field[1] AS uid, nullif(max(field[2]), '')::json #>> '{}' AS key,
			(array_agg(field[3] ORDER BY start DESC, n DESC) FILTER (WHERE field[3] <> ''))[1] AS definition,
			(array_agg(field[4] ORDER BY start DESC, n DESC) FILTER (WHERE field[4] <> ''))[1] AS status
		FROM jobplan_log, string_to_table(lines, chr(30)) WITH ORDINALITY AS l (line, n), string_to_array(line, chr(31)) AS field
		GROUP BY uid) AS latest WHERE status <> 'removed'`
}

// lock takes an advisory lock for the schema, which lasts as long as the session. A Loop commits every few
// seconds, so the server can end the session of a leader that is frozen or cut off.
func (p *postgres) lock(ctx context.Context, conn *sql.Conn) (locked bool, err error) {
	const jobplan = 0x6a6f6270
	p.log = nil
	err = conn.QueryRowContext(ctx, `SELECT set_config('idle_session_timeout', '30s', false) IS NOT NULL
		AND pg_try_advisory_lock($1, coalesce((SELECT oid FROM pg_namespace WHERE nspname = current_schema()), 0)::int)`, jobplan).Scan(&locked)
	return locked, err
}

func (p *postgres) load(ctx context.Context, conn *sql.Conn) ([]drive.Record, error) {
	var encoding string
	if err := conn.QueryRowContext(ctx, `SHOW server_encoding`).Scan(&encoding); err != nil {
		return nil, err
	}
	if encoding != "UTF8" && encoding != "SQL_ASCII" { // which stores any bytes
		return nil, fmt.Errorf("the database's encoding is %s, and must be UTF8 to hold any key and data", encoding)
	}
	p.log = &log{latest: map[string]places{}}
	records := map[string]drive.Record{}
	err := p.read(ctx, conn, math.MaxInt64, func(r row) error { return p.log.replay(r, records) })
	return slices.Collect(maps.Values(records)), err
}

// read visits, in order, the rows that start before a place in the log.
func (p *postgres) read(ctx context.Context, conn *sql.Conn, before int64, visit func(row) error) error {
	rows, err := conn.QueryContext(ctx, `SELECT start, lines FROM jobplan_log WHERE start >= $1 AND start < $2 ORDER BY start`, p.log.start, before)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var r row
		if err := rows.Scan(&r.start, &r.lines); err != nil {
			return err
		}
		if err := visit(r); err != nil {
			return fmt.Errorf("the row of jobplan_log that starts at %d: %w", r.start, err)
		}
	}
	return rows.Err()
}

// commit sends its statements together, which makes them one transaction and one round trip.
func (p *postgres) commit(ctx context.Context, conn *sql.Conn, term int64, records []drive.Record) (leads bool, err error) {
	if p.log == nil {
		if _, err := p.load(ctx, conn); err != nil {
			return false, err
		}
	}
	for _, r := range records {
		if err := p.log.append(r); err != nil {
			return false, err
		}
	}
	var batch pgconn.Batch // and not pgx's, which would copy the lines twice more
	number := func(n int64) []byte { return strconv.AppendInt(nil, n, 10) }
	queue := func(statement string, values ...[]byte) {
		batch.ExecParams(statement, append([][]byte{number(term)}, values...), nil, nil, nil)
	}
	queue(`SELECT FROM jobplan_lead WHERE term = $1 FOR SHARE`)
	if from := p.log.start; p.log.mostlyOutdated() {
		if err := p.read(ctx, conn, from+p.log.sizeToDrop(), p.log.drop); err != nil {
			return false, err
		}
		queue(`DELETE FROM jobplan_log USING jobplan_lead WHERE term = $1 AND start >= $2 AND start < $3`, number(from), number(p.log.start))
	}
	for _, r := range p.log.takeUnsent() {
		queue(`INSERT INTO jobplan_log SELECT $2, $3 FROM jobplan_lead WHERE term = $1`, number(r.start), r.lines)
	}
	err = conn.Raw(func(c any) error {
		results, err := c.(*stdlib.Conn).Conn().PgConn().ExecBatch(ctx, &batch).ReadAll()
		leads = err == nil && results[0].CommandTag.RowsAffected() == 1
		return err
	})
	return leads, err
}

func (*postgres) close() error { return nil }
