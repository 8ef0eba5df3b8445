package jobctl

import (
	"math"
	"slices"

	"github.com/jobplan/jobplan/internal/envelope"
)

// A ledger's text is an envelope around the bits that book.write gives. Users store
// it: a change to the bits needs a new version, and the old one must still be read.
const ledgerVersion = "1"

// MarshalText returns the packed ledger. That of the zero value is empty.
func (l Ledger) MarshalText() ([]byte, error) {
	if l.book == nil {
		return []byte{}, nil
	}
	if l.book.fault != nil {
		return []byte(l.book.unreadable), nil
	}
	var w bitWriter
	l.book.write(&w)
	return envelope.Seal(ledgerVersion, w.finish()), nil
}

// UnmarshalText reads what MarshalText wrote. It never fails: text that is damaged, or
// in a format of a later release, is kept as it is, and Reconcile refuses it.
func (l *Ledger) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		*l = Ledger{}
		return nil
	}
	packed, err := envelope.Open(ledgerVersion, text)
	var b book
	if err == nil && !b.read(&bitReader{data: packed}) {
		err = envelope.ErrDamaged
	}
	if err != nil {
		b = book{unreadable: string(text), fault: err}
	}
	*l = b.seal()
	return nil
}

// String returns the packed ledger.
func (l Ledger) String() string {
	text, _ := l.MarshalText()
	return string(text)
}

// bitsWithin returns how many bits a ledger's text of that many bytes can hold.
func bitsWithin(budget int) int64 {
	return int64(envelope.Capacity(ledgerVersion, min(budget, math.MaxInt32))) * 8
}

const stopCauseBits = 3

func (b *book) write(w *bitWriter) {
	w.bits(uint64(b.owner), tagBits)
	for _, n := range [...]int32{b.reach, b.peak, b.floor, b.streak} {
		w.number(int64(n))
	}
	w.instant(b.lastFailure)
	w.instant(b.quietSince)
	b.writeSlots(w)

	w.number(int64(len(b.leavers)))
	var previous leaver
	for _, l := range b.leavers {
		w.number(int64(l.slot - previous.slot))
		w.number(int64(l.attempt - 1))
		w.instant(l.since)
		if w.flag(l.why != previous.why) {
			w.bits(uint64(l.why), stopCauseBits)
		}
		previous = l
	}

	w.number(int64(len(b.strays)))
	for _, s := range b.strays {
		w.text(s.name)
		w.instant(s.since)
		w.flag(s.gone)
		w.bits(uint64(s.why), stopCauseBits)
	}
}

// writeSlots writes runs of slots that follow each other and are alike.
func (b *book) writeSlots(w *bitWriter) {
	w.number(int64(len(b.slots)))
	histories := w.flag(slices.ContainsFunc(b.slots, func(s slot) bool { return b.history(s) != history{} }))
	var end int32
	for rest := b.slots; len(rest) > 0; {
		first, past, length := rest[0], b.history(rest[0]), 1
		for ; length < len(rest); length++ {
			s := rest[length]
			if s.number != first.number+int32(length) || s.attempt != first.attempt || s.state != first.state || b.history(s) != past {
				break
			}
		}
		w.number(int64(first.number - end))
		w.number(int64(length - 1))
		w.number(int64(first.attempt - 1))
		w.flag(first.state == open)
		if histories && w.flag(past != history{}) {
			w.number(int64(past.failures))
			w.number(int64(past.ignored))
			w.instant(past.failedAt)
		}
		rest, end = rest[length:], first.number+int32(length)
	}
}

// read is the reverse of write. It reports whether the bits made a sound book.
func (b *book) read(r *bitReader) bool {
	b.owner = tag(r.bits(tagBits))
	b.reach = r.int32(math.MaxInt32)
	b.peak = r.int32(math.MaxInt32)
	b.floor = r.int32(b.peak)
	b.streak = r.int32(math.MaxInt32)
	b.lastFailure, b.quietSince = r.instant(), r.instant()
	b.readSlots(r)

	var l leaver
	for n := r.int32(math.MaxInt32); n > 0 && !r.failed; n-- {
		previous := l
		l.slot += r.int32(math.MaxInt32 - l.slot)
		l.attempt = 1 + r.int32(b.peak-1)
		l.since = r.instant()
		if r.flag() {
			l.why = stopCause(r.bits(stopCauseBits))
		}
		r.require(compareLeavers(previous, l) < 0)
		b.leavers = append(b.leavers, l)
	}

	var s stray
	for n := r.int32(math.MaxInt32); n > 0 && !r.failed; n-- {
		previous := s
		s = stray{name: r.text(), since: r.instant(), gone: r.flag(), why: stopCause(r.bits(stopCauseBits))}
		r.require(compareStrays(previous, s) < 0)
		b.strays = append(b.strays, s)
	}
	return r.finished()
}

func (b *book) readSlots(r *bitReader) {
	total := r.int32(min(b.reach, MaxSlots))
	histories := r.flag()
	b.slots = make([]slot, 0, total)
	var end int32
	for left := total; left > 0 && !r.failed; {
		s := slot{number: end + r.int32(b.reach-left-end)}
		length := 1 + r.int32(left-1)
		s.attempt = 1 + r.int32(b.peak-1)
		if r.flag() {
			s.state = open
		}
		var past history
		if histories && r.flag() {
			past = history{r.int32(math.MaxInt32), r.int32(math.MaxInt32), r.instant()}
		}
		for end, left = s.number+length, left-length; s.number < end; s.number++ {
			s.record = b.file(past)
			b.slots = append(b.slots, s)
		}
	}
}
