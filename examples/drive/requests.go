package drive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jobplan/jobplan/jobctl"
)

// The errors of a Loop's methods.
var (
	ErrNotFound = errors.New("there is no such object")
	ErrKeyTaken = errors.New("the key has an object with another definition")
	ErrStopped  = errors.New("drive: the Loop has stopped")
)

// refusal names the key that an error is about.
func refusal(key string, err error) error { return fmt.Errorf("drive: %.100q: %w", key, err) }

// Submit adds objects, and returns once they are saved. An object that exists with the same definition
// is left as it is, so submitting a key twice makes one Job. If any definition is refused, none is added.
//
// After an error of the store's or of ctx, here and in the other methods that change objects, the change
// may still take effect. It is safe to ask again.
func (l *Loop) Submit(ctx context.Context, definitions ...Definition) error {
	l.mu.Lock()
	now, salt := l.now(), l.salt
	if l.deletions > 0 { // a key may come back within the same instant
		salt += strconv.Itoa(l.deletions) + "/"
	}
	l.mu.Unlock()
	entries := make([]*entry, len(definitions))
	for i := range definitions {
		d := &definitions[i]
		uid := newUID(salt+d.Key, now)
		o, err := l.build(d, uid, now)
		if err != nil {
			return refusal(d.Key, err)
		}
		entries[i] = &entry{Object: o, uid: uid}
	}

	return l.change(ctx, func() error {
		fresh := make(map[string]*entry, len(entries))
		for i, e := range entries {
			if rival := cmp.Or(l.byKey[e.Key], fresh[e.Key]); rival == nil {
				fresh[e.Key] = e
			} else if !definitions[i].defines(rival) {
				return refusal(e.Key, ErrKeyTaken)
			}
		}
		for _, e := range entries {
			// A twin that has been submitted and deleted meanwhile has had this UID.
			if fresh[e.Key] == e && l.byUID[e.uid] == nil {
				l.addNew(e)
			}
		}
		return nil
	})
}

// Update gives objects a new spec, under the rules of their kind's Update, and new Data unless that is empty.
// If any is refused, none is changed. A CronJob's existing runs stay as they are, and a set's children change only with the set.
func (l *Loop) Update(ctx context.Context, definitions ...Definition) error {
	return l.change(ctx, func() error {
		updated := make([]Object, len(definitions))
		for i := range definitions {
			d := &definitions[i]
			e, err := l.find(d.Key)
			if err == nil && e.attempt > 0 {
				err = errors.New("a set's child cannot be updated: update the set")
			}
			if err == nil {
				updated[i], err = d.update(e.Object)
			}
			if err == nil && len(d.Data) == 0 {
				updated[i].Data = e.Data
			}
			if err != nil {
				return refusal(d.Key, err)
			}
		}
		for _, o := range updated {
			l.redefine(l.byKey[o.Key], o)
		}
		return nil
	})
}

// Cancel has a Job or a set stop its Pods and fail with the reason Cancelled, unless its work has decided it
// already. It stays, for Wait and Get.
func (l *Loop) Cancel(ctx context.Context, key, message string) error {
	return l.change(ctx, func() error {
		e, err := l.find(key)
		switch {
		case err != nil:
			return refusal(key, err)
		case e.CronJob != nil:
			return refusal(key, errors.New("a CronJob cannot be cancelled: suspend or delete it, or cancel one of its runs"))
		case !e.Finished():
			o := e.Object
			if o.Job != nil {
				o.Job = jobctl.Ptr(o.Job.Cancel(message))
			} else {
				o.JobSet = jobctl.Ptr(o.JobSet.Cancel(message))
			}
			l.redefine(e, o)
		}
		return nil
	})
}

// Delete removes an object, and its runs or children with it. Their Pods are stopped in the background, and the
// key is free at once. A key that has no object is no error.
func (l *Loop) Delete(ctx context.Context, key string) error {
	return l.change(ctx, func() error {
		if e := l.byKey[key]; e != nil {
			l.delete(e, reasonRequested)
		}
		return nil
	})
}

// change makes an edit under the lock, and saves it.
func (l *Loop) change(ctx context.Context, edit func() error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	select {
	case <-l.stopped: // and not before, since tasks and callbacks can ask for changes until then
		return ErrStopped
	default:
	}
	if err := edit(); err != nil {
		return err
	}
	return l.flush(ctx)
}

// find returns an object that can be edited.
func (l *Loop) find(key string) (*entry, error) {
	switch e := l.byKey[key]; {
	case e == nil:
		return nil, ErrNotFound
	case e.damaged:
		return nil, e.Err
	default:
		return e, nil
	}
}

func (l *Loop) redefine(e *entry, o Object) {
	e.Object, e.defined, e.Err, e.shown = o, false, nil, 0
	if e.isSet() {
		for _, child := range e.children {
			child.Data = o.Data
		}
	}
	l.touch(e)
	l.push(e)
}

// Get returns the object that has the key, if any does.
func (l *Loop) Get(key string) (Object, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if e := l.byKey[key]; e != nil {
		return e.frozen().clone(), true
	}
	return Object{}, false
}

// List returns the objects whose keys start with the prefix, oldest first. It includes the runs of
// CronJobs, the children of sets, and deleted objects whose Pods have yet to stop.
func (l *Loop) List(prefix string) []Object {
	l.mu.Lock()
	var entries []*entry
	for _, e := range l.byUID {
		if strings.HasPrefix(e.Key, prefix) {
			entries = append(entries, e)
		}
	}
	slices.SortFunc(entries, byCreation)
	objects := make([]Object, len(entries))
	for i, e := range entries {
		objects[i] = e.frozen()
	}
	l.mu.Unlock()
	for i := range objects {
		objects[i] = objects[i].clone()
	}
	return objects
}

// Wait returns a Job or a set once it has finished and its Pods have stopped. That it failed is no error: its
// status tells. An object that is deleted first gives ErrNotFound, which is the only way in which the wait
// for a CronJob ends.
func (l *Loop) Wait(ctx context.Context, key string) (Object, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	e, err := l.find(key)
	if err != nil {
		return Object{}, refusal(key, err)
	}
	if !e.ended() {
		if e.done == nil {
			e.done = make(chan struct{})
		}
		done := e.done
		l.mu.Unlock()
		select {
		case <-done:
			err = refusal(key, ErrNotFound)
		case <-l.stopped:
			err = ErrStopped
		case <-ctx.Done():
			err = ctx.Err()
		}
		l.mu.Lock()
	}
	if e.ended() {
		err = nil
	}
	return e.frozen().clone(), err
}
