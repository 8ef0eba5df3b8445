package cronctl

import (
	"fmt"
	"slices"

	"github.com/jobplan/jobplan/internal/timing"
)

// draft is the next ledger while a round works on it. It shares the stored entries until it first
// changes one.
type draft struct {
	ledger
	edited bool
}

func emptyHeader() header {
	const zero = timing.Zero
	return header{
		created: zero, cursor: zero, noticed: zero, lastSkip: span{zero, zero}, farthest: zero, catchUpAfter: zero,
		next: zero, lastFailure: zero, backfillCursor: zero, backfillEnd: zero,
	}
}

func beginDraft(c *CronJob, loaded *loadedSchedule, now int64) draft {
	d := draft{ledger: ledger{header: emptyHeader()}}
	d.name, d.uid, d.hashes = c.Name, c.UID, c.original
	if stored := c.storedLedger(); stored != nil {
		d.ledger = *stored
	}
	if created := c.created(loaded); created != d.created {
		d.created, d.cursor = created, max(d.cursor, created)
	}
	// Another controller, or an earlier format, leaves only the status to say which ticks have run.
	if last := timing.Seconds(c.Status.LastScheduleTime); last > timing.Zero && !d.planned.contains(last) {
		d.planned.addAllUpTo(last, now)
		d.cursor = max(d.cursor, last)
	}
	return d
}

// beginning returns the time after which the CronJob's ticks can run.
func (d *draft) beginning() int64 {
	if d.catchUpAfter == timing.Zero {
		return d.created
	}
	return min(d.created, d.catchUpAfter)
}

// edit returns an entry that may be changed.
func (d *draft) edit(i int) *entry {
	if !d.edited {
		d.entries, d.edited = slices.Clone(d.entries), true
	}
	e := *d.entries[i]
	d.entries[i] = &e
	return &e
}

func (d *draft) setState(i int, state runState, now int64) *entry {
	e := d.edit(i)
	e.state, e.since, e.ahead = state, now, 0
	return e
}

func (d *draft) add(e entry) {
	if !d.edited {
		d.entries = slices.Clip(d.entries) // so that append copies them
	}
	d.entries, d.edited = append(d.entries, &e), true
}

func (d *draft) dropSettled() {
	if d.edited {
		d.entries = slices.DeleteFunc(d.entries, func(e *entry) bool { return e.state == settled })
	}
}

// skip gives up the ticks that have not been dealt with, up to until.
func (d *draft) skip(rules *rules, until int64, reason Reason, report *report) {
	d.cursor = report.addSkipped(rules.ticks, d.cursor, until, reason, 0)
}

func (d *draft) pause(why Reason, what string, count int64, report *report) {
	d.paused = why
	report.add(Paused, why, fmt.Sprintf("%s: %d; raise extensions.resume above %d to go on", what, count, d.resume))
}

func (d *draft) pauseIfEnoughSuccesses(rules *rules, report *report) {
	if d.paused == "" && rules.Extensions.enoughSuccesses(d.successes) {
		d.pause(ReasonEnoughSuccesses, "runs that succeeded", d.successes, report)
	}
}

// done returns the draft as a ledger: the stored one, if they are the same.
func (d *draft) done(stored *ledger) *ledger {
	if stored != nil && d.header == stored.header && (!d.edited || d.equal(stored)) {
		return stored
	}
	if len(d.entries) == 0 {
		return &ledger{header: d.header, aside: d.aside}
	}
	return &ledger{d.header, d.entries, d.aside}
}
