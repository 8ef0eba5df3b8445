package drive

import (
	"slices"
	"time"
)

// This file has what CronJobs and sets both do with the objects that they own. An id is a run's name, or
// a set's child's name and attempt.

func childUID(owner *entry, id string) string { return newUID(owner.uid+"/"+id, time.Time{}) }

// child returns the owner's object with that id, or nil.
func (l *Loop) child(owner *entry, id string) *entry { return l.byUID[childUID(owner, id)] }

// addChild gives an owner a new object, unless it has it already. The child is saved before its first Pod
// starts, and with any status of the owner's that has seen it. If a user has taken its key, it runs all
// the same, and only List shows it.
func (l *Loop) addChild(owner, e *entry, name string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byUID[e.uid] == nil && owner.Deleted == "" {
		e.Key, e.Data, e.owner = owner.Key+"/"+name, owner.Data, owner
		l.addNew(e)
		l.push(owner)
	}
}

func (l *Loop) deleteChild(owner *entry, id, reason string) {
	if e := l.child(owner, id); e != nil {
		l.delete(e, reason)
	}
}

func (l *Loop) releaseChild(owner *entry, id string) {
	if e := l.child(owner, id); e != nil {
		e.released = true
		if e.Deleted != "" {
			l.push(e)
		}
	}
}

// ended reports whether the object has finished, and none of its Pods runs. A set has its verdict before that.
func (e *entry) ended() bool {
	return e.Finished() && !slices.ContainsFunc(e.children, func(child *entry) bool { return !child.Finished() })
}

// announceEnd tells the object's owner and those who wait for it, if it has ended.
func (l *Loop) announceEnd(e *entry) {
	if e.ended() {
		e.endWaits()
		if e.owner != nil {
			e.owner.shown = 0
			l.push(e.owner)
		}
	}
}
