package jobset

import (
	"encoding/binary"
	"math"
	"slices"
	"time"

	"github.com/jobplan/jobplan/internal/envelope"
	"github.com/jobplan/jobplan/internal/timing"
)

// ledgerVersion is that of the layout in this file: a row of numbers for the header, and one for each
// entry, as varints of their differences from the entry before. Users store ledgers, so a change needs
// a new version and a reader for this one.
const ledgerVersion = 1

type (
	headerRow [2 + 3*markSize]int64
	entryRow  [3 + markSize]int64
)

const markSize = 4

func (l *ledger) text() string {
	var data []byte
	for _, n := range l.timer.appendTo(l.gaveUp.appendTo(l.restarted.appendTo([]int64{l.owner, l.shape}))) {
		data = binary.AppendVarint(data, n)
	}
	var last, row entryRow
	for _, e := range l.entries {
		for i, n := range e.since.appendTo(append(row[:0], int64(e.attempt), int64(e.rule), int64(e.state))) {
			data, last[i] = binary.AppendVarint(data, n-last[i]), n
		}
	}
	return envelope.Seal(ledgerVersion, data)
}

func parseLedger(text string) (*ledger, error) {
	_, data, err := envelope.Open(ledgerVersion, text)
	if err != nil {
		return nil, err
	}
	addTo := func(row []int64) (sound bool) {
		for i := range row {
			difference, size := binary.Varint(data)
			if size <= 0 {
				return false
			}
			row[i], data = row[i]+difference, data[size:]
		}
		return slices.Min(row) >= 0
	}
	var h headerRow
	if !addTo(h[:]) {
		return nil, envelope.ErrDamaged
	}
	l := &ledger{header: header{h[0], h[1], markFrom(h[2:]), markFrom(h[2+markSize:]), markFrom(h[2+2*markSize:])}}
	for e := (entryRow{}); len(data) > 0; {
		if !addTo(e[:]) || max(e[0], e[1]) >= math.MaxInt32 || e[2] > int64(failed) {
			return nil, envelope.ErrDamaged
		}
		l.entries = append(l.entries, entry{int32(e[0]), int32(e[1]), state(e[2]), markFrom(e[3:])})
	}
	return l, nil
}

func (m mark) appendTo(row []int64) []int64 {
	return append(row, timing.Seconds(m.at)-timing.Zero, int64(m.at.Nanosecond()), timing.Seconds(m.corrected)-timing.Zero, int64(m.corrected.Nanosecond()))
}

func markFrom(row []int64) mark {
	return mark{time.Unix(row[0]+timing.Zero, row[1]).UTC(), time.Unix(row[2]+timing.Zero, row[3]).UTC()}
}
