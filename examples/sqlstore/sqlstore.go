// Package sqlstore keeps the objects of a [drive.Loop] in SQLite or PostgreSQL.
//
// Of several programs on one database, one leads and the others wait in [drive.Open]. Each new leader
// raises the term in the table jobplan_lead, and every commit is on condition that the term is its own.
// The objects can be read in jobplan_objects, as JSON. In PostgreSQL that is a view of the table jobplan_log.
package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"sync"
	"time"

	"github.com/jobplan/jobplan/examples/drive"
)

// schemaVersion is that of leadTable and of each database's schema. Every later release must open it.
const schemaVersion = 1

const leadTable = `CREATE TABLE jobplan_lead (id INTEGER PRIMARY KEY CHECK (id = 1), version INTEGER NOT NULL, term BIGINT NOT NULL)`

// database is what differs between the two kinds.
type database interface {
	// lock makes a new connection the only one that may lead, and reports whether it could.
	lock(ctx context.Context, conn *sql.Conn) (bool, error)
	// commit writes the records if the term is the present one, and reports whether it is.
	commit(ctx context.Context, conn *sql.Conn, term int64, records []drive.Record) (bool, error)
	// schema returns the statements that make the place for the records, and load returns the records.
	schema() string
	load(ctx context.Context, conn *sql.Conn) ([]drive.Record, error)
	close() error
}

// Store is a [drive.Store]. It is safe for concurrent use.
type Store struct {
	db       *sql.DB
	database database
	name     string // starts each error, and has no password

	mu   sync.Mutex
	conn *sql.Conn // it has the lock, or is nil
	term int64     // is 0 before Load
}

var (
	postgresURL = regexp.MustCompile(`^postgres(ql)?://`)
	notAPath    = regexp.MustCompile(`^$|^:memory:$|^file:|://|\b(host|dbname)=`)
)

// Open opens a database: the PostgreSQL one that a postgres:// URL names, or else the SQLite file at a path.
// A file that does not exist is created, for the user alone to read.
func Open(source string) (s *Store, err error) {
	s = &Store{name: "sqlstore"}
	switch {
	case postgresURL.MatchString(source):
		s.database = &postgres{}
		s.db, err = sql.Open("pgx", source)
	case notAPath.MatchString(source):
		err = errors.New("give the path of a SQLite file, or a postgres:// URL") // the source may hold a password
	default:
		s.name += ": " + source
		s.db, s.database, err = openSQLite(source)
	}
	if err != nil {
		return nil, fmt.Errorf("sqlstore: %w", err)
	}
	s.db.SetMaxIdleConns(0) // so that closing a connection ends its session, and frees its lock
	return s, nil
}

// Load waits until no other Store leads, takes the lead and returns the records. It makes the tables if they
// are missing. Once it has reached the database, it also waits out that database's restart.
func (s *Store) Load(ctx context.Context) ([]drive.Record, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for reached := false; s.conn == nil; reached = true {
		if err := s.connect(ctx); err != nil && !reached {
			return nil, fmt.Errorf("%s: %w", s.name, err)
		}
		if s.conn == nil && !reached {
			slog.InfoContext(ctx, s.name+": another program leads, so this one waits")
		}
		if s.conn == nil {
			select {
			case <-time.After(500 * time.Millisecond):
			case <-ctx.Done():
				return nil, fmt.Errorf("sqlstore: waiting for the lead: %w", ctx.Err())
			}
		}
	}
	records, err := s.takeOver(ctx)
	if err != nil {
		s.disconnect()
		return nil, fmt.Errorf("%s: %w", s.name, err)
	}
	return records, nil
}

// connect sets s.conn, unless somebody else has the lock.
func (s *Store) connect(ctx context.Context) error {
	conn, err := s.db.Conn(ctx)
	if err != nil {
		return err
	}
	locked, err := s.database.lock(ctx, conn)
	if !locked {
		_ = conn.Close()
		return err
	}
	s.conn = conn
	return nil
}

func (s *Store) disconnect() {
	if s.conn != nil {
		_ = s.conn.Close() // it may well be broken
		s.conn = nil
	}
}

func (s *Store) takeOver(ctx context.Context) ([]drive.Record, error) {
	// Tables that exist need no right to create them.
	if _, missing := s.conn.ExecContext(ctx, `SELECT 1 FROM jobplan_lead`); missing != nil {
		if _, err := s.conn.ExecContext(ctx, "BEGIN;"+leadTable+";"+s.database.schema()+"; COMMIT"); err != nil {
			return nil, errors.Join(missing, err)
		}
	}
	err := s.conn.QueryRowContext(ctx, `INSERT INTO jobplan_lead VALUES (1, $1, 1)
		ON CONFLICT (id) DO UPDATE SET term = jobplan_lead.term + 1 WHERE jobplan_lead.version = $1 RETURNING term`, schemaVersion).Scan(&s.term)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, fmt.Errorf("the tables are of another release: this one has version %d of the schema", schemaVersion)
	} else if err != nil {
		return nil, err
	}
	return s.database.load(ctx, s.conn)
}

// commitTimeout keeps a network that has gone silent from holding a Loop for ever.
const commitTimeout = time.Minute

// Commit writes the records in one transaction. If the connection has been lost, the next call makes
// another, and goes on leading unless somebody else has led meanwhile.
func (s *Store) Commit(ctx context.Context, records []drive.Record) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	leads, err := s.commit(ctx, records)
	if err != nil || !leads {
		s.disconnect()
	}
	if err != nil {
		return fmt.Errorf("%s: %w", s.name, err)
	} else if !leads {
		return drive.ErrTakenOver
	}
	return nil
}

func (s *Store) commit(ctx context.Context, records []drive.Record) (leads bool, err error) {
	if s.term == 0 {
		return false, errors.New("a commit came before Load")
	}
	if s.conn == nil {
		if err := s.connect(ctx); err != nil {
			return false, err
		}
	}
	if s.conn != nil {
		return s.database.commit(ctx, s.conn, s.term, records)
	}
	var term int64
	err = s.db.QueryRowContext(ctx, `SELECT term FROM jobplan_lead`).Scan(&term)
	if err == nil && term == s.term {
		err = errors.New("another connection has the lock") // perhaps the one that was lost
	}
	return false, err
}

// Close gives up the lead. Call it when the Loop's Run, or drive.Open, has returned.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.disconnect()
	return errors.Join(s.db.Close(), s.database.close())
}
