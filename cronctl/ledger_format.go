package cronctl

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/jobplan/jobplan/internal/envelope"
	"github.com/jobplan/jobplan/internal/timing"
)

// ledgerVersion is that of the layout in this file, which is a list of varints. Users store ledgers:
// a change to the layout needs a new version, and every earlier one must still be read.
const ledgerVersion = 2

func (l *ledger) text() string {
	c := coder{version: ledgerVersion, data: make([]byte, 0, 192)}
	c.ledger(&ledger{header: l.header, entries: l.allEntries()})
	return envelope.Seal(ledgerVersion, c.data)
}

func parseLedger(text string) (*ledger, error) {
	version, data, err := envelope.Open(ledgerVersion, text)
	if err != nil {
		return nil, err
	}
	c, l := coder{version: version, data: data, reading: true}, &ledger{header: emptyHeader()}
	c.ledger(l)
	if c.failed || len(c.data) > 0 {
		return nil, envelope.ErrDamaged
	}
	return l, nil
}

// coder either writes values to data or reads them from it, so that the layout is stated once.
// Writing changes no value.
type coder struct {
	version         int
	data            []byte
	reading, failed bool
}

func (c *coder) ledger(l *ledger) {
	c.text(&l.name)
	// Each entry that is read repeats the name, so a long one would take memory out of all proportion.
	c.failed = c.failed || len(l.name) > maxStoredName
	c.text(&l.uid)
	c.counts(&l.scheduleHash, &l.zoneHash)
	c.times(&l.cursor, &l.noticed, &l.next, &l.lastFailure, &l.backfillCursor, &l.backfillEnd)
	c.counts(&l.failures, &l.resume, &l.trigger, &l.backfill)
	c.flag(&l.suspended)
	c.reason(&l.paused)
	c.reason(&l.stalled)
	c.flag(&l.manualWaits)
	c.number(&l.serial, 0, maxSerial)
	for i, n := 0, c.length(len(l.entries), math.MaxInt32); i < n && !c.failed; i++ {
		if c.reading {
			l.entries = append(l.entries, new(entry))
		}
		c.entry(l.entries[i], l.name)
	}
	if c.version < 2 {
		return
	}
	c.times(&l.created, &l.farthest, &l.lastSkip.first, &l.lastSkip.last, &l.catchUpAfter)
	c.counts(&l.successes)
	previous, count := timing.Zero, c.length(l.planned.count, maxSpans)
	for i := range count {
		s := &l.planned.spans[i]
		c.number(&s.first, previous, timing.Last)
		c.number(&s.last, s.first, timing.Last)
		previous = s.last
	}
	if c.reading {
		l.planned.count = count
	}
}

func (c *coder) entry(e *entry, cronJob string) {
	choice(c, &e.cause, []Reason{ReasonScheduled, ReasonManual, ReasonBackfill})
	if c.version == 1 {
		c.stateOfVersion1(e)
	} else {
		choice(c, &e.state, []runState{open, seen, preexisting, replaced, replacedUnseen, givenUp, postponed})
		c.reason(&e.why)
		c.number(&e.ahead, 0, timing.Last-timing.Zero)
	}
	c.times(&e.tick, &e.since)
	if e.cause != ReasonScheduled {
		c.counts(&e.request)
		c.number(&e.serial, 0, maxSerial)
	}
	if c.reading {
		e.name = runName(cronJob, e)
	}
}

// stateOfVersion1 reads one number that stood for either a state or the reason for giving up.
func (c *coder) stateOfVersion1(e *entry) {
	var code int64
	c.number(&code, 1, 17)
	state, ok := map[int64]runState{1: open, 2: seen, 3: replaced, 4: replacedUnseen, 17: preexisting}[code]
	if !ok {
		state, e.why = givenUp, storedReasons[code]
	}
	e.state = state
}

// storedReasons are stored by their positions. The gaps are numbers that version 1 used otherwise.
var storedReasons = []Reason{
	5: ReasonMissedDeadline, ReasonSuspended, ReasonPaused, ReasonCronJobDeleting,
	12: ReasonTooManyMissedStarts, ReasonTooManyFailures, ReasonUnknownTimeZone, ReasonUnparseableSchedule, ReasonNoTicks,
	ReasonZeroDeadline, ReasonSuperseded, ReasonCancelled, ReasonEnoughSuccesses,
}

func (c *coder) reason(r *Reason) { choice(c, r, storedReasons) }

// choice codes a value by its position among the choices.
func choice[T comparable](c *coder, value *T, choices []T) {
	position := int64(slices.Index(choices, *value))
	c.number(&position, 0, int64(len(choices)-1))
	if c.reading && !c.failed {
		*value = choices[position]
	}
}

// flag reads any number but 0 as true.
func (c *coder) flag(set *bool) {
	n := int64(0)
	if *set {
		n = 1
	}
	c.counts(&n)
	if c.reading {
		*set = n != 0
	}
}

func (c *coder) times(times ...*int64) {
	for _, t := range times {
		c.number(t, timing.Zero, timing.Last)
	}
}

func (c *coder) counts(counts ...*int64) {
	for _, n := range counts {
		c.number(n, 0, math.MaxInt64)
	}
}

func (c *coder) number(n *int64, least, most int64) {
	if !c.reading {
		c.data = binary.AppendUvarint(c.data, uint64(*n-least))
		return
	}
	v, size := binary.Uvarint(c.data)
	if size <= 0 || v > uint64(most-least) {
		c.failed = true
		return
	}
	*n, c.data = least+int64(v), c.data[size:]
}

// length codes the length of a list whose items take a byte or more each.
func (c *coder) length(n, most int) int {
	length := int64(n)
	if c.reading {
		most = min(most, max(len(c.data)-1, 0))
	}
	c.number(&length, 0, int64(most))
	return int(length)
}

func (c *coder) text(s *string) {
	if n := c.length(len(*s), math.MaxInt32); c.reading {
		n = min(n, len(c.data))
		*s, c.data = string(c.data[:n]), c.data[n:]
	} else {
		c.data = append(c.data, *s...)
	}
}
