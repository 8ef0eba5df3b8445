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

// A set keeps its members in a repeatable order. Most sets in an index have one member, which is
// held in place to spare a lookup the cache miss. The zero set is empty.
type set[K comparable] struct {
	size  int
	first K
	rest  *table[K, struct{}]
}

func (s *set[K]) empty() bool { return s.size == 0 }

// at returns a member by its position, which is below s.size.
func (s *set[K]) at(i int) K {
	if i == 0 {
		return s.first
	}
	return s.rest.entries[i-1].key
}

func (s *set[K]) add(member K) {
	switch {
	case s.size == 0:
		s.first, s.size = member, 1
	case member != s.first:
		if s.rest == nil {
			s.rest = new(table[K, struct{}])
		}
		s.rest.ensure(member)
		s.size = 1 + len(s.rest.entries)
	}
}

func (s *set[K]) remove(member K) {
	if s.size <= 1 {
		if member == s.first {
			*s = set[K]{}
		}
		return
	}
	if member == s.first {
		s.first = s.at(s.size - 1)
		member = s.first
	}
	s.rest.remove(member)
	s.size = 1 + len(s.rest.entries)
}
