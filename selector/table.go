package selector

// A table is a map that keeps its entries in a slice, so that reading them all is quick and in a
// repeatable order. A short one does without a Go map. The zero table is empty.
type table[K comparable, V any] struct {
	entries   []entry[K, V]
	positions map[K]int // nil until there have been more than shortList entries
}

type entry[K comparable, V any] struct {
	value V
	key   K
}

// none is the value in a table that is only a set of keys.
type none struct{}

func (t *table[K, V]) empty() bool { return len(t.entries) == 0 }

// position returns where the key is in t.entries.
func (t *table[K, V]) position(key K) (int, bool) {
	if t.positions != nil {
		i, found := t.positions[key]
		return i, found
	}
	for i := range t.entries {
		if t.entries[i].key == key {
			return i, true
		}
	}
	return 0, false
}

// ensure returns the key's value, after adding a zero one if there is none. The pointer is good
// until the table next changes.
func (t *table[K, V]) ensure(key K) *V {
	if i, found := t.position(key); found {
		return &t.entries[i].value
	}
	last := len(t.entries)
	t.entries = append(t.entries, entry[K, V]{key: key})
	if t.positions != nil {
		t.positions[key] = last
	} else if last == shortList {
		t.positions = make(map[K]int)
		for i := range t.entries {
			t.positions[t.entries[i].key] = i
		}
	}
	return &t.entries[last].value
}

// remove deletes a key, if it is there, by moving the last entry into its place.
func (t *table[K, V]) remove(key K) {
	i, found := t.position(key)
	if !found {
		return
	}
	last := len(t.entries) - 1
	if t.positions != nil {
		t.positions[t.entries[last].key] = i
		delete(t.positions, key)
	}
	t.entries[i] = t.entries[last]
	clear(t.entries[last:])
	t.entries = t.entries[:last]
}
