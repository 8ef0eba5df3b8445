package jobctl

import (
	"iter"
	"math"
	"slices"
	"sort"
)

// spans is a set of indexes, as ranges that ascend and never touch. It is immutable.
//
// A Job works its way up through its indexes, so nearly every change is to the highest ranges. The
// lower ones are in chunks that the changed set shares, which keeps a round's cost from growing
// with the number of gaps.
type spans struct {
	chunks [][]span // each has chunkSize ranges
	top    []span   // the rest: as few as can be, but at least chunkSize if there is a chunk
}

const chunkSize = 128

// span holds the indexes from lo up to, but without, hi. The ranges before it hold before indexes.
type span struct{ lo, hi, before int32 }

// spansOf sorts the indexes, and returns their set.
func spansOf(indexes []int32) spans {
	var list []span
	slices.Sort(indexes)
	for _, i := range indexes {
		if i >= 0 && i < math.MaxInt32 {
			list = extend(list, i, i+1)
		}
	}
	return stack(nil, list)
}

// extend appends a range that starts no earlier than the last one.
func extend(list []span, lo, hi int32) []span {
	if last := len(list) - 1; last >= 0 && lo <= list[last].hi {
		list[last].hi = max(list[last].hi, hi)
		return list
	}
	return append(list, span{lo: lo, hi: hi})
}

// stack returns the set that has a list of ranges above some chunks.
func stack(chunks [][]span, list []span) spans {
	if last := len(chunks) - 1; last >= 0 {
		if len(list) < chunkSize {
			return stack(chunks[:last], slices.Concat(chunks[last], list))
		}
		list[0].before = chunks[last][chunkSize-1].upTo()
	}
	for i := 1; i < len(list); i++ {
		list[i].before = list[i-1].upTo()
	}
	for chunks = slices.Clip(chunks); len(list) >= 2*chunkSize; list = list[chunkSize:] {
		chunks = append(chunks, slices.Clone(list[:chunkSize]))
	}
	if len(chunks) == 0 {
		chunks = nil // so that reflect.DeepEqual, in users' tests, agrees with Equal
	}
	return spans{chunks, list}
}

// upTo counts the indexes in this range and those before it.
func (r span) upTo() int32 { return r.before + r.hi - r.lo }

func (s *spans) ranges() int { return len(s.chunks)*chunkSize + len(s.top) }

func (s *spans) at(i int) span {
	if chunk := i / chunkSize; chunk < len(s.chunks) {
		return s.chunks[chunk][i%chunkSize]
	}
	return s.top[i-len(s.chunks)*chunkSize]
}

func (s *spans) all() iter.Seq[span] {
	return func(yield func(span) bool) {
		for i := 0; i < s.ranges() && yield(s.at(i)); {
			i++
		}
	}
}

// last returns the highest range, which is empty if the set is.
func (s *spans) last() span {
	if len(s.top) == 0 {
		return span{}
	}
	return s.top[len(s.top)-1]
}

// search returns the position of the first range that ends above the index.
func (s *spans) search(index int32) int {
	return sort.Search(s.ranges(), func(i int) bool { return s.at(i).hi > index })
}

// around returns the first range that ends above the index, or an empty one above all indexes.
func (s *spans) around(index int32) span {
	if last := s.last(); index >= last.hi || len(s.top) == 0 {
		return span{math.MaxInt32, math.MaxInt32, last.upTo()}
	}
	return s.at(s.search(index))
}

func (s *spans) contains(index int32) bool { return index < s.last().hi && s.around(index).lo <= index }

// countBelow counts the indexes that are less than n.
func (s *spans) countBelow(n int32) int32 {
	r := s.around(n)
	return r.before + max(0, n-r.lo)
}

// nextOutside returns the lowest index, from the given one on, that is not in the set.
func (s *spans) nextOutside(index int32) int32 {
	if r := s.around(index); r.lo <= index {
		return r.hi
	}
	return index
}

// overlap counts the indexes that are in both sets. Its cost follows the ranges of the receiver.
func (s *spans) overlap(other *spans) (n int) {
	for r := range s.all() {
		n += int(other.countBelow(r.hi) - other.countBelow(r.lo))
	}
	return n
}

func (s *spans) union(other spans) spans {
	if len(other.top) == 0 {
		return *s
	}
	shared := min(len(s.chunks), s.search(other.at(0).lo-1)/chunkSize)
	mine, theirs := shared*chunkSize, 0
	list := make([]span, 0, s.ranges()-mine+other.ranges())
	for mine < s.ranges() || theirs < other.ranges() {
		var next span
		if theirs == other.ranges() || mine < s.ranges() && s.at(mine).lo < other.at(theirs).lo {
			next, mine = s.at(mine), mine+1
		} else {
			next, theirs = other.at(theirs), theirs+1
		}
		list = extend(list, next.lo, next.hi)
	}
	return stack(s.chunks[:shared], list)
}

func (s *spans) minus(other *spans) spans {
	var list []span
	for r := range s.all() {
		for lo := other.nextOutside(r.lo); lo < r.hi; {
			hi := min(r.hi, other.around(lo).lo)
			list, lo = extend(list, lo, hi), other.nextOutside(hi)
		}
	}
	return stack(nil, list)
}

// below returns the indexes that are less than n.
func (s *spans) below(n int32) spans {
	if s.last().hi <= n {
		return *s
	}
	return s.minus(&spans{top: []span{{lo: n, hi: math.MaxInt32}}})
}

// equal is quick for sets that share their memory, as those of one status and the next mostly do.
func (s *spans) equal(other *spans) bool {
	same := func(a, b []span) bool {
		return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0] || slices.Equal(a, b))
	}
	sameChunks := len(s.chunks) > 0 && len(s.chunks) == len(other.chunks) && &s.chunks[0] == &other.chunks[0]
	return same(s.top, other.top) && (sameChunks || slices.EqualFunc(s.chunks, other.chunks, same))
}
