package drive

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jobplan/jobplan/backoff"
	"github.com/jobplan/jobplan/jobctl"
)

// batch is the objects that one commit writes. It fills up while the commit before it is under way.
type batch struct {
	entries []*entry
	started bool
	done    chan struct{}
	err     error
}

func newBatch() *batch { return &batch{done: make(chan struct{})} }

// touch has an object written by the next commit.
func (l *Loop) touch(e *entry) {
	if l.options.Store != nil && !e.unsaved {
		e.unsaved, l.batch.entries = true, append(l.batch.entries, e)
	}
}

// save is the first of the caller's duties. It makes an object durable with a new status, or as it is if
// that is nil, and only then lets others see the status. It returns the object.
//
// It fails only when the Loop is ending. A commit that failed may have taken effect, so going back to the
// old status could undo a success that was saved.
func (l *Loop) save(ctx context.Context, e *entry, s *standing) (Object, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if s != nil && l.options.Store != nil {
		e.saving = jobctl.Ptr(*s)
	}
	l.touch(e)
	for l.simulator == nil {
		err := l.flush(context.WithoutCancel(ctx))
		if err == nil {
			break
		} else if ctx.Err() != nil || l.crew.closing {
			return Object{}, err
		}
	}
	e.saving = nil
	if s == nil {
		return e.Object, nil
	}
	if e.owner != nil && e.concernsSet(s) {
		l.push(e.owner)
	}
	e.setStanding(s)
	l.announceEnd(e)
	return e.Object, nil
}

// flush waits for a commit of all that has been touched. It lets go of the lock meanwhile.
func (l *Loop) flush(ctx context.Context) error {
	if l.options.Store == nil {
		return nil
	}
	b := l.batch
	if !b.started {
		b.started = true
		go l.commit(context.WithoutCancel(ctx), b) // others wait for it too
	}
	l.mu.Unlock()
	defer l.mu.Lock()
	select {
	case <-b.done:
		return b.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (l *Loop) commit(ctx context.Context, b *batch) {
	defer close(b.done)
	l.committing.Lock()
	defer l.committing.Unlock()
	time.Sleep(backoff.Exponential(50*time.Millisecond, 2, time.Second).Delay(l.failedCommits))

	l.mu.Lock()
	l.batch = newBatch()
	drafts := make([]draft, 0, len(b.entries))
	for _, e := range b.entries {
		if e.stored || !e.removed {
			drafts = append(drafts, e.draft())
		}
		e.stored, e.defined, e.unsaved = true, true, false
	}
	l.mu.Unlock()

	records, err := encode(drafts)
	if err == nil {
		err = l.options.Store.Commit(ctx, records)
	}
	if err == nil {
		l.failedCommits = 0
		return
	}

	if !errors.Is(err, ErrTakenOver) { // which no wait would mend
		l.failedCommits++
	}
	l.logError("a commit failed", err)
	b.err = fmt.Errorf("drive: committing: %w", err)
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range b.entries { // nobody knows what the store has of them now
		e.defined = e.damaged
		l.touch(e)
	}
	if errors.Is(err, ErrTakenOver) && l.stop != nil {
		l.takenOver = true
		l.stop(ErrTakenOver)
	}
}

// checkpoint commits a simulation if it is time to, and spends at most a fifth of the time on that.
func (l *Loop) checkpoint(ctx context.Context) (committed bool) {
	if len(l.batch.entries) == 0 || time.Now().Before(l.nextCheckpoint) {
		return false
	}
	began := time.Now()
	_ = l.flush(context.WithoutCancel(ctx)) // the next one makes up for it
	l.nextCheckpoint = time.Now().Add(max(200*time.Millisecond, 4*time.Since(began)))
	return true
}
