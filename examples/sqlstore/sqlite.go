package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	driver "modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"github.com/jobplan/jobplan/examples/drive"
)

// sqlite leads by locking a second, empty database. That leaves the real one open to readers and backups.
type sqlite struct {
	lockFile *sql.DB
	held     *sql.Conn
}

func openSQLite(path string) (*sql.DB, database, error) {
	db, err := openFile(path, "?_pragma=busy_timeout(10000)&_pragma=synchronous(FULL)&_txlock=immediate")
	if err != nil {
		return nil, nil, err
	}
	lockFile, err := openFile(path+"-lock", "")
	if err != nil {
		return nil, nil, errors.Join(err, db.Close())
	}
	lockFile.SetMaxIdleConns(0)
	return db, &sqlite{lockFile: lockFile}, nil
}

func openFile(path, settings string) (*sql.DB, error) {
	// A file that exists is not opened here: closing it would drop the locks that this process has on it.
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		err = file.Close()
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	path, err = filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	return sql.Open("sqlite", "file:"+(&url.URL{Path: filepath.ToSlash(path)}).EscapedPath()+settings)
}

func (s *sqlite) lock(ctx context.Context, conn *sql.Conn) (bool, error) {
	if s.held == nil {
		held, err := s.lockFile.Conn(ctx)
		if err != nil {
			return false, err
		}
		if _, err := held.ExecContext(ctx, `PRAGMA journal_mode = OFF; BEGIN IMMEDIATE`); err != nil {
			if failure := (*driver.Error)(nil); errors.As(err, &failure) && failure.Code() == codes.SQLITE_BUSY {
				err = nil
			}
			return false, errors.Join(err, held.Close())
		}
		s.held = held
	}
	_, err := conn.ExecContext(ctx, `PRAGMA journal_mode = WAL`)
	return err == nil, err
}

func (*sqlite) commit(ctx context.Context, conn *sql.Conn, term int64, records []drive.Record) (leads bool, err error) {
	ctx = context.WithoutCancel(ctx) // a file does not go silent, and watching a context slows each statement
	tx, err := conn.BeginTx(ctx, nil)
	if err != nil {
		return false, err
	}
	defer func() { _ = tx.Rollback() }() // it does nothing after Commit
	if err := tx.QueryRowContext(ctx, `SELECT term = ? FROM jobplan_lead`, term).Scan(&leads); err != nil || !leads {
		return false, err
	}
	write, err := tx.PrepareContext(ctx, `INSERT INTO jobplan_objects VALUES (?, ?, nullif(?, ''), ?) ON CONFLICT (uid) DO UPDATE
		SET status = excluded.status, definition = coalesce(excluded.definition, definition)`)
	for i := 0; err == nil && i < len(records); i++ {
		if r := &records[i]; r.Removed {
			_, err = tx.ExecContext(ctx, `DELETE FROM jobplan_objects WHERE uid = ?`, r.UID)
		} else {
			_, err = write.ExecContext(ctx, r.UID, r.Key, string(r.Definition), string(r.Status))
		}
	}
	if err != nil {
		return false, err
	}
	return true, tx.Commit()
}

func (*sqlite) schema() string {
	return `CREATE TABLE jobplan_objects (uid TEXT PRIMARY KEY, key TEXT NOT NULL, definition TEXT, status TEXT NOT NULL)`
}

func (*sqlite) load(ctx context.Context, conn *sql.Conn) (records []drive.Record, err error) {
	rows, err := conn.QueryContext(ctx, `SELECT uid, key, definition, status FROM jobplan_objects`)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var r drive.Record
		if err := rows.Scan(&r.UID, &r.Key, &r.Definition, &r.Status); err != nil {
			return nil, err
		}
		records = append(records, r)
	}
	return records, rows.Err()
}

func (s *sqlite) close() error {
	if s.held != nil {
		_ = s.held.Close() // it may have been closed before
	}
	return s.lockFile.Close()
}
