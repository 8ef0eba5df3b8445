package cronctl

import (
	"cmp"
	"encoding/binary"
	"math"

	"github.com/jobplan/jobplan/internal/envelope"
)

// A packed ledger is its owner, marks and entries as varints. Users store it: a change needs a new
// version, and the old one must still be read.
const ledgerVersion = "1"

// MarshalText returns the packed ledger. That of the zero value is empty.
func (l Ledger) MarshalText() ([]byte, error) {
	if l.book == nil {
		return []byte{}, nil
	}
	if l.book.fault != nil {
		return []byte(l.book.unreadable), nil
	}
	c := codec{data: make([]byte, 0, 192)}
	c.book(l.book)
	return envelope.Seal(ledgerVersion, c.data), nil
}

// UnmarshalText reads what MarshalText wrote. It never fails: text that is damaged, or in a format
// of a later release, is kept as it is, and Reconcile refuses it.
func (l *Ledger) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		*l = Ledger{}
		return nil
	}
	data, err := envelope.Open(ledgerVersion, text)
	c, b := codec{data: data, reading: true}, new(book)
	c.book(b)
	if c.failed || len(c.data) > 0 {
		b = &book{unreadable: string(text), fault: cmp.Or(err, envelope.ErrDamaged)}
	}
	l.book = b
	return nil
}

// String returns the ledger's text.
func (l Ledger) String() string {
	text, _ := l.MarshalText()
	return string(text)
}

// codec either writes values to data or reads them from it, so that the layout is stated once.
// Writing changes no value.
type codec struct {
	data            []byte
	reading, failed bool
}

func (c *codec) book(b *book) {
	c.text(&b.name)
	// Each entry that is read repeats the name, so a long one would take memory out of all proportion.
	if len(b.name) > maxStoredName {
		c.failed = true
	}
	c.text(&b.uid)
	c.number(&b.schedule, 0, math.MaxInt64)
	c.number(&b.zone, 0, math.MaxInt64)
	for _, t := range [...]*int64{&b.cursor, &b.noticed, &b.next, &b.lastFailure, &b.backfillCursor, &b.backfillEnd} {
		c.number(t, dawn, dusk)
	}
	for _, n := range [...]*int64{&b.failures, &b.resume, &b.trigger, &b.backfill} {
		c.number(n, 0, math.MaxInt64)
	}
	for _, v := range [...]*code{&b.suspended, &b.paused, &b.stalled, &b.manual} {
		c.code(v, none, codeCount-1)
	}
	c.number(&b.serial, 0, maxSerial)
	for i := range c.length(len(b.entries)) {
		if !c.reading {
			c.entry(&b.entries[i])
		} else if e := (entry{}); !c.failed {
			c.entry(&e)
			e.name = runName(b.name, &e)
			b.entries = append(b.entries, e)
		}
	}
}

func (c *codec) entry(e *entry) {
	c.code(&e.cause, scheduled, backfill)
	c.code(&e.state, planned, codeCount-1)
	c.number(&e.tick, dawn, dusk)
	c.number(&e.since, dawn, dusk)
	if e.cause != scheduled {
		c.number(&e.request, 0, math.MaxInt64)
		c.number(&e.serial, 0, maxSerial)
	}
}

func (c *codec) number(n *int64, least, most int64) {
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

func (c *codec) code(v *code, least, most code) { c.number((*int64)(v), int64(least), int64(most)) }

// length handles the length of a list whose items take a byte or more each.
func (c *codec) length(n int) int {
	length := int64(n)
	c.number(&length, 0, math.MaxInt32)
	if c.reading && length > int64(len(c.data)) {
		c.failed = true
		return 0
	}
	return int(length)
}

func (c *codec) text(s *string) {
	if n := c.length(len(*s)); c.reading {
		*s, c.data = string(c.data[:n]), c.data[n:]
	} else {
		c.data = append(c.data, *s...)
	}
}
