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
	// resting are the Jobs whose steps go on when the commit has ended.
	resting            []*entry
	started, succeeded bool
	done               chan struct{}
	err                error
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
func (l *Loop) save(ctx context.Context, e *entry, s *standing) (Object, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var saving *standing
	if s != nil && l.options.Store != nil {
		saving = jobctl.Ptr(*s) // so that without a store s stays off the heap
	}
	err := l.endSave(ctx, e, s, l.startSave(ctx, e, saving))
	return e.Object, err
}

func (l *Loop) savesEachStep() bool { return l.options.Store != nil && l.simulator == nil }

// startSave returns the commit that has to be waited for, or nil if none has.
func (l *Loop) startSave(ctx context.Context, e *entry, s *standing) *batch {
	e.saving = s
	l.touch(e)
	if !l.savesEachStep() {
		return nil
	}
	return l.startCommit(ctx)
}

// endSave fails only when the Loop is ending. A commit that failed may have taken effect, so going back to the
// old status could undo a success that was saved.
func (l *Loop) endSave(ctx context.Context, e *entry, s *standing, b *batch) error {
	if b != nil && !b.succeeded {
		for err := l.await(context.WithoutCancel(ctx), b); err != nil; err = l.flush(context.WithoutCancel(ctx)) {
			if ctx.Err() != nil || l.crew.closing.Load() {
				return err
			}
		}
	}
	e.saving = nil
	if s == nil {
		return nil
	}
	if e.owner != nil && e.concernsSet(s) {
		l.push(e.owner)
	}
	e.setStanding(s)
	l.announceEnd(e)
	return nil
}

// flush waits for a commit of all that has been touched. It lets go of the lock meanwhile.
func (l *Loop) flush(ctx context.Context) error {
	if l.options.Store == nil {
		return nil
	}
	return l.await(ctx, l.startCommit(ctx))
}

func (l *Loop) startCommit(ctx context.Context) *batch {
	if !l.batch.started {
		l.batch.started = true
		go l.commit(context.WithoutCancel(ctx), l.batch) // others wait for it too
	}
	return l.batch
}

func (l *Loop) await(ctx context.Context, b *batch) error {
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
	records, drafts := make([]Record, 0, len(b.entries)), make([]draft, 0, len(b.entries))
	for _, e := range b.entries {
		if e.stored || !e.removed {
			r, d := e.draft()
			records, drafts = append(records, r), append(drafts, d)
		}
		e.stored, e.defined, e.unsaved = true, true, false
	}
	l.mu.Unlock()

	err := encode(records, drafts)
	if err == nil {
		err = l.options.Store.Commit(ctx, records)
	}
	if err != nil {
		l.logError("a commit failed", err)
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range b.resting {
		l.agenda.push(e)
		l.recruit()
	}
	if err == nil {
		l.failedCommits, b.succeeded = 0, true
		return
	}
	if !errors.Is(err, ErrTakenOver) { // which no wait would mend
		l.failedCommits++
	}
	b.err = fmt.Errorf("drive: committing: %w", err)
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
