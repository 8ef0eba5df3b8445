package ledger

import "math/bits"

// table finds the positions of slots by their numbers, several times faster than a map. Slot numbers
// mostly lie close together, so it is a hash table of blocks of 64 numbers, which are their own hash.
type table []block

type block struct {
	number  int32  // any of its slots, divided by 64
	first   int32  // the position of its first slot
	members uint64 // has a bit for each slot
}

func newTable(slots []packed) table {
	if len(slots) == 0 {
		return nil
	}
	blocks := 1
	for i := 1; i < len(slots); i++ {
		blocks += oneIf(slots[i].slot()>>6 != slots[i-1].slot()>>6)
	}
	t := make(table, 2<<bits.Len(uint(blocks-1)))
	for i := 0; i < len(slots); {
		number, first, members := slots[i].slot()>>6, int32(i), uint64(0)
		for ; i < len(slots) && slots[i].slot()>>6 == number; i++ {
			members |= 1 << (slots[i].slot() & 63)
		}
		*t.block(number) = block{number, first, members}
	}
	return t
}

// block returns the block with that number, or else the empty place for it.
func (t table) block(number int32) *block {
	for probe := uint32(number); ; probe += stride(number) {
		if b := &t[probe&uint32(len(t)-1)]; b.number == number || b.members == 0 {
			return b
		}
	}
}

// stride is odd, so that probing visits the whole table.
func stride(number int32) uint32 { return uint32(uint64(number)*0x9E3779B97F4A7C15>>32) | 1 }

// position returns the position of a slot that belongs in the block, or -1.
func (b *block) position(slot int32) int {
	bit := uint64(1) << (slot & 63)
	if b.members&bit == 0 {
		return -1
	}
	return int(b.first) + bits.OnesCount64(b.members&(bit-1))
}

// find returns the position of a slot, or -1.
func (t table) find(slot int32) int {
	if len(t) == 0 {
		return -1
	}
	return t.block(slot >> 6).position(slot)
}
