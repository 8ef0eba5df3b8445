// Package wall searches cron patterns on a wall clock that never jumps.
//
// A wall time is a count of seconds from 1970-01-01 00:00 on that clock. Callers keep wall times
// within a few days of the years 1 to 9999.
package wall

import "math/bits"

// Fields holds the fields of a cron expression. A set of values has bit n set for the value n.
type Fields struct {
	Seconds, Minutes, Hours, Months uint64
	// Years is in order. Nil is every year.
	Years []uint16

	// The day of month field has Days, and the days from Monday to Friday that are nearest to Near.
	Days, Near Days
	Weekdays   [7]Weeks // from Sunday
	// Either says that a date needs to match only one of the two day fields.
	Either bool

	Kind Kind
}

// Days are days of a month, by their numbers and by how long before the last day they are.
type Days struct{ Numbered, BeforeLast uint32 }

// Weeks says which occurrences of a weekday in a month match: bit 0 is the first, bit 4 the fifth.
type Weeks uint8

// The occurrences that have no single number.
const (
	EveryWeek Weeks = 1<<5 - 1
	LastWeek  Weeks = 1 << 5
)

// Kind says what part a pattern has in a Set.
type Kind uint8

// The kinds. The first two differ only in what the caller does with them at a clock change.
const (
	FixedTime Kind = 1 << iota
	Wildcard
	Exception // its minutes are left out, so it must have every second
)

// days returns the matching days of a month of the given length and first weekday. Bit 0 is the 1st.
func (f *Fields) days(length, firstWeekday int) uint32 {
	byDate := f.Days.in(length) | offTheWeekend(f.Near.in(length), length, firstWeekday)
	var byWeekday uint32
	for first := range 7 {
		weeks := uint32(f.Weekdays[(firstWeekday+first)%7])
		if weeks&uint32(LastWeek) != 0 {
			weeks |= 1 << ((length - 1 - first) / 7)
		}
		byWeekday |= (weeks&1 | weeks&2<<6 | weeks&4<<12 | weeks&8<<18 | weeks&16<<24) << first
	}
	if f.Either {
		return (byDate | byWeekday) & (1<<length - 1)
	}
	return byDate & byWeekday & (1<<length - 1)
}

func (d Days) in(length int) uint32 {
	return (d.Numbered>>1 | bits.Reverse32(d.BeforeLast)>>(32-length)) & (1<<length - 1)
}

// offTheWeekend moves each Saturday back a day and each Sunday on a day. One that would leave the
// month goes two days the other way.
func offTheWeekend(days uint32, length, firstWeekday int) uint32 {
	const weekly = 1 | 1<<7 | 1<<14 | 1<<21 | 1<<28
	saturdays, sundays := days&(weekly<<(6-firstWeekday)), days&(weekly<<((7-firstWeekday)%7))
	return days&^(saturdays|sundays) | saturdays>>1 | saturdays&1<<2 | sundays<<1 | sundays&(1<<(length-1))>>2
}
