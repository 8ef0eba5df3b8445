//go:build unix

// Package postgrestest runs a PostgreSQL server for a test or a benchmark.
package postgrestest

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

// Server listens on a socket in a directory of its own, with the default settings for durability.
type Server struct {
	tb  testing.TB
	dir string
}

// Start starts a server that lasts as long as the test. Without initdb on the PATH it skips the test, or
// fails it if JOBPLAN_POSTGRES is "required".
func Start(tb testing.TB) *Server {
	if _, err := exec.LookPath("initdb"); err != nil && os.Getenv("JOBPLAN_POSTGRES") != "required" {
		tb.Skip("PostgreSQL is not installed")
	}
	dir, err := os.MkdirTemp("", "postgres") // the test's own directory is too long a path for a socket
	if err == nil && os.Geteuid() == 0 {
		err = os.Chown(dir, nobody, nobody)
	}
	if err != nil {
		tb.Fatal(err)
	}
	s := &Server{tb, dir}
	tb.Cleanup(func() {
		if err := errors.Join(s.command("pg_ctl", "stop", "--mode=immediate").Run(), os.RemoveAll(dir)); err != nil {
			tb.Error(err)
		}
	})
	s.run("initdb", "--username=test", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")
	s.control("start")
	return s
}

// nobody is the user that stands in for root, as which PostgreSQL does not run.
const nobody = 65534

func (s *Server) command(name string, args ...string) *exec.Cmd {
	command := exec.Command(name, args...)
	command.Dir, command.Env = s.dir, append(os.Environ(), "PGDATA="+filepath.Join(s.dir, "data"), "PGHOST="+s.dir, "PGUSER=test")
	if os.Geteuid() == 0 {
		command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return command
}

func (s *Server) run(name string, args ...string) {
	if out, err := s.command(name, args...).CombinedOutput(); err != nil {
		s.tb.Fatalf("%s: %v\n%s", name, err, out)
	}
}

func (s *Server) control(args ...string) {
	s.run("pg_ctl", append(args, "--log=log", "--options=-c listen_addresses= -k "+s.dir)...)
}

// Crash stops the server without a checkpoint, and starts it again.
func (s *Server) Crash() { s.control("restart", "--mode=immediate") }

// NewDatabase creates an empty database, and returns its URL.
func (s *Server) NewDatabase(name string) string {
	s.run("createdb", name)
	return "postgres://test@/" + name + "?host=" + s.dir
}
