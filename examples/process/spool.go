package process

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"sync"
)

// Pods are slowed once paceBytes wait in a Spool, and a file takes what is past spoolBytes.
const (
	paceBytes  = 1 << 20
	spoolBytes = 4 << 20
)

// Spool is a writer for the callbacks of an Executor, which must not wait for a reader.
// It passes on all that it is given, in order. What the reader has yet to take waits in
// a few MiB of memory, and beyond that in a temporary file that has no name.
type Spool struct {
	failed func(error)

	passing sync.Mutex
	out     io.Writer

	mu      sync.Mutex
	waiting *backlog // nil if nothing waits
	err     error
}

// backlog is all that has been written since the reader was last given anything.
type backlog struct {
	memory   []byte
	overflow *os.File // holds what comes after memory
	taken    chan struct{}
}

// NewSpool returns a Spool that writes to out. If out fails, later calls return that
// error, and failed is told at once unless it is nil.
func NewSpool(out io.Writer, failed func(error)) *Spool { return &Spool{out: out, failed: failed} }

// Write never waits for the reader.
func (s *Spool) Write(text []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err != nil {
		return 0, s.err
	}
	if s.waiting == nil {
		s.waiting = &backlog{taken: make(chan struct{})}
		go s.pass()
	}
	if err := s.waiting.add(text); err != nil {
		s.err = fmt.Errorf("keeping output that has not been read: %w", err)
		return 0, s.err
	}
	return len(text), nil
}

func (b *backlog) add(text []byte) (err error) {
	if b.overflow == nil {
		if len(b.memory)+len(text) <= spoolBytes {
			b.memory = append(b.memory, text...)
			return nil
		}
		b.overflow, err = os.CreateTemp("", "jobplan-output")
		if err != nil {
			return err
		}
		_ = os.Remove(b.overflow.Name()) // the open file lives on
	}
	_, err = b.overflow.Write(text)
	return err
}

// pass waits for its turn, and then writes whatever has gathered.
func (s *Spool) pass() {
	s.passing.Lock()
	defer s.passing.Unlock()
	s.mu.Lock()
	b := s.waiting
	s.waiting = nil
	s.mu.Unlock()
	if b == nil {
		return
	}
	close(b.taken)
	var text io.Reader = bytes.NewReader(b.memory)
	if b.overflow != nil {
		defer b.overflow.Close()
		text = io.MultiReader(text, io.NewSectionReader(b.overflow, 0, math.MaxInt64))
	}
	if _, err := io.Copy(s.out, text); err != nil {
		s.mu.Lock()
		s.out, s.err = io.Discard, cmp.Or(s.err, err) // nothing may follow a gap
		s.mu.Unlock()
		if s.failed != nil {
			s.failed(err)
		}
	}
}

// Pace waits while the reader is far behind, or until ctx ends. It is for [Options].
func (s *Spool) Pace(ctx context.Context) {
	s.mu.Lock()
	b := s.waiting
	behind := b != nil && (len(b.memory) >= paceBytes || b.overflow != nil)
	s.mu.Unlock()
	if behind {
		select {
		case <-b.taken:
		case <-ctx.Done():
		}
	}
}

// Flush waits until the reader has taken everything, and returns the first error.
func (s *Spool) Flush() error {
	s.pass()
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}
