package cronctl

import (
	"errors"
	"slices"
)

// ErrNeedsAllRuns is Reconcile's answer to a snapshot with OnlyNew, if its decision may depend on
// the runs that were left out. Call it again with all of them.
var ErrNeedsAllRuns = errors.New("cronctl: the snapshot has only the new runs, and the decision needs them all")

// asideEntries is a list of the entries that rounds have set aside, with the latest at its head.
// It grows without being copied.
type asideEntries struct {
	entries []*entry
	earlier *asideEntries
}

// allEntries returns the entries in the order of planning, with those that are set aside.
func (l *ledger) allEntries() []*entry {
	if l.aside == nil {
		return l.entries
	}
	parts := [][]*entry{l.entries}
	for a := l.aside; a != nil; a = a.earlier {
		parts = append(parts, a.entries)
	}
	slices.Reverse(parts)
	return slices.Concat(parts...)
}

// narrow leaves the round with the entries whose runs the snapshot has to list. If that has only the
// new runs, the others are set aside. It must come before any change to the entries.
func narrow(l *draft, rules *rules, snapshot *Snapshot) error {
	if !snapshot.OnlyNew {
		l.entries, l.aside = l.allEntries(), nil
		return nil
	}
	n := 0
	for n < len(l.entries) && l.entries[n].state == seen {
		n++
	}
	limited := rules.ConcurrencyPolicy == Replace || rules.capacity() > 0 || l.backfillCursor < l.backfillEnd
	ended := len(snapshot.Succeeded)+len(snapshot.Failed) > 0 // which may call for the history to be trimmed
	if limited || ended || rules.deleting || slices.ContainsFunc(l.entries[n:], func(e *entry) bool { return e.state != open }) {
		return ErrNeedsAllRuns
	}
	if n > 0 {
		l.aside, l.entries = &asideEntries{l.entries[:n], l.aside}, l.entries[n:]
	}
	return nil
}
