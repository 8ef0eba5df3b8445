package ledger

import "math/bits"

// table finds slots by their numbers, several times faster than a map. It is a hash table of
// positions plus 1. Slot numbers mostly lie close together, so they are their own hash.
type table []int32

func newTable(slots []Slot) table {
	if len(slots) == 0 {
		return nil
	}
	t := make(table, 2<<bits.Len(uint(len(slots)-1)))
	mask := uint32(len(t) - 1)
	for i := range slots {
		probe := uint32(slots[i].Slot)
		for t[probe&mask] != 0 {
			probe += stride(slots[i].Slot)
		}
		t[probe&mask] = int32(i + 1)
	}
	return t
}

// find returns the position of a slot, or -1.
func (t table) find(slots []Slot, slot int32) int {
	for probe := uint32(slot); len(t) > 0; probe += stride(slot) {
		at := int(t[probe&uint32(len(t)-1)]) - 1
		if at < 0 || slots[at].Slot == slot {
			return at
		}
	}
	return -1
}

// stride is odd, so that probing visits the whole table.
func stride(slot int32) uint32 { return uint32(uint64(slot)*0x9E3779B97F4A7C15>>32) | 1 }
