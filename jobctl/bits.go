package jobctl

import (
	"math"
	"math/bits"
)

// bitWriter packs values into as few bits as they need. Most of a ledger is tiny
// numbers, on which a byte each would be mostly waste.
type bitWriter struct {
	// measuring is set to only count the bits.
	measuring bool
	count     int64
	data      []byte
	pending   uint64 // its low count%8 bits are not in data yet
	last      instant
}

// bits writes the low n bits of v, for n up to 56.
func (w *bitWriter) bits(v uint64, n int) {
	held := int(w.count&7) + n
	w.count += int64(n)
	if w.measuring {
		return
	}
	w.pending = w.pending<<n | v
	for ; held >= 8; held -= 8 {
		w.data = append(w.data, byte(w.pending>>(held-8)))
	}
}

// flag writes a bit and returns it, so that it can guard what follows.
func (w *bitWriter) flag(set bool) bool {
	if set {
		w.bits(1, 1)
	} else {
		w.bits(0, 1)
	}
	return set
}

// number writes n+1 after as many zeros as that has further bits: 0 takes one
// bit, 1 and 2 take three, 3 to 6 take five. This is the Exp-Golomb code.
func (w *bitWriter) number(n int64) {
	length := bits.Len64(uint64(n + 1))
	w.bits(0, length-1)
	w.bits(uint64(n+1), length)
}

// numberBits returns the size of a number.
func numberBits(n int32) int64 { return int64(2*bits.Len32(uint32(n)+1) - 1) }

const nanosecondBits = 30

// instant writes a time as a step from the one before.
func (w *bitWriter) instant(i instant) {
	if !w.flag(i != instant{}) || !w.flag(i != w.last) {
		return
	}
	step := i.sec - w.last.sec
	w.flag(step < 0)
	w.number(max(step, -step))
	if w.flag(i.nsec != 0) {
		w.bits(uint64(i.nsec), nanosecondBits)
	}
	w.last = i
}

func (w *bitWriter) text(s string) {
	w.number(int64(len(s)))
	for i := range len(s) {
		w.bits(uint64(s[i]), 8)
	}
}

// finish pads the last byte with zeros.
func (w *bitWriter) finish() []byte {
	w.bits(0, int(-w.count&7))
	return w.data
}

// bitReader reads what bitWriter wrote. After a fault it sets failed and returns
// zeros, so that callers need to look only once.
type bitReader struct {
	data    []byte
	pending uint64
	held    int // the low bits of pending that are still to be read
	last    instant
	failed  bool
}

func (r *bitReader) require(ok bool) bool {
	r.failed = r.failed || !ok
	return !r.failed
}

func (r *bitReader) bits(n int) uint64 {
	for ; r.held < n && len(r.data) > 0; r.held += 8 {
		r.pending, r.data = r.pending<<8|uint64(r.data[0]), r.data[1:]
	}
	if !r.require(r.held >= n) {
		return 0
	}
	r.held -= n
	return r.pending >> r.held & (1<<n - 1)
}

func (r *bitReader) flag() bool { return r.bits(1) == 1 }

// number reads a number that must be no more than limit.
func (r *bitReader) number(limit int64) int64 {
	const maxZeros = 40
	zeros := 0
	for !r.flag() && r.require(zeros < maxZeros) {
		zeros++
	}
	n := int64(1<<zeros|r.bits(zeros)) - 1
	if !r.require(n <= limit) {
		return 0
	}
	return n
}

func (r *bitReader) int32(limit int32) int32 { return int32(r.number(int64(limit))) }

func (r *bitReader) instant() instant {
	if !r.flag() {
		return instant{}
	}
	if !r.flag() {
		return r.last
	}
	if r.flag() {
		r.last.sec -= r.number(r.last.sec)
	} else {
		r.last.sec += r.number(lastSecond - r.last.sec)
	}
	r.last.nsec = 0
	if r.flag() {
		r.last.nsec = int32(r.bits(nanosecondBits))
		r.require(r.last.nsec < 1e9)
	}
	return r.last
}

func (r *bitReader) text() string {
	text := make([]byte, r.number(min(int64(len(r.data)), math.MaxInt32)))
	for i := range text {
		text[i] = byte(r.bits(8))
	}
	return string(text)
}

// finished reports whether all went well, and only padding is left.
func (r *bitReader) finished() bool { return len(r.data) == 0 && r.bits(r.held) == 0 && !r.failed }
