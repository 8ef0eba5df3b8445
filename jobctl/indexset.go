package jobctl

import (
	"encoding/json"
	"fmt"
	"iter"
	"math"
	"slices"
	"sort"
	"strconv"
	"strings"
)

// IndexSet is an immutable set of completion indexes. Its size in memory follows
// its gaps, not its members. In JSON it is text such as "0,1,3-5,7". The zero
// value is the empty set.
// +kubebuilder:validation:Type=string
type IndexSet struct {
	spans []span // ascending, and never touching
	count int
	// written is the text that the set was read from, if that was faulty or
	// not in the usual form. Validation judges what the user wrote, and an API
	// server does not let it change.
	written string
}

// span holds the indexes from lo up to, but without, hi.
type span struct{ lo, hi int32 }

// IndexesOf returns the set of the given indexes. It leaves out those that no Job
// can have: negative ones and math.MaxInt32.
func IndexesOf(indexes ...int32) IndexSet { return sortedSet(slices.Clone(indexes)) }

// sortedSet sorts the indexes, and returns their set.
func sortedSet(indexes []int32) IndexSet {
	var spans []span
	slices.Sort(indexes)
	for _, i := range indexes {
		if i >= 0 && i < math.MaxInt32 {
			spans = extend(spans, span{i, i + 1})
		}
	}
	return setOf(spans)
}

// ParseIndexSet reads a list of indexes and ranges in ascending order, such as
// "0,1,3-5,7".
func ParseIndexSet(text string) (IndexSet, error) {
	if text == "" {
		return IndexSet{}, nil
	}
	var spans []span
	for item := range strings.SplitSeq(text, ",") {
		first, last, isRange := strings.Cut(item, "-")
		lo, err := strconv.ParseInt(first, 10, 64)
		hi := lo
		if err == nil && isRange {
			hi, err = strconv.ParseInt(last, 10, 64)
		}
		var fault string
		switch {
		case err != nil || hi < 0:
			fault = "is neither an index nor a range such as 3-5"
		case isRange && lo >= hi:
			fault = "must end above where it starts"
		case hi >= math.MaxInt32:
			fault = "is beyond the highest index that a Job can have"
		case len(spans) > 0 && int32(lo) < spans[len(spans)-1].hi:
			fault = "is not above what comes before it"
		default:
			spans = extend(spans, span{int32(lo), int32(hi + 1)})
			continue
		}
		return IndexSet{}, fmt.Errorf("index list: %.30q %s", item, fault)
	}
	return setOf(spans), nil
}

// UnmarshalText never fails. Faulty text gives an empty set that keeps the text:
// Validate reports that in a spec, and Reconcile in a status, by its field.
func (s *IndexSet) UnmarshalText(text []byte) error {
	*s, _ = ParseIndexSet(string(text))
	if s.String() != string(text) {
		s.written = string(text)
	}
	return nil
}

// MarshalJSON returns the text as a string. Kubernetes' converters do not look for MarshalText.
func (s IndexSet) MarshalJSON() ([]byte, error) { return json.Marshal(s.text()) }

// UnmarshalJSON is UnmarshalText for a string.
func (s *IndexSet) UnmarshalJSON(data []byte) error {
	var text string
	if err := json.Unmarshal(data, &text); err != nil {
		return err
	}
	return s.UnmarshalText([]byte(text))
}

// MarshalText returns the set as text. One that was unmarshalled from faulty text, or
// from text in another form, keeps that text.
func (s IndexSet) MarshalText() ([]byte, error) { return []byte(s.text()), nil }

func (s IndexSet) text() string {
	if s.written != "" {
		return s.written
	}
	return s.String()
}

// String returns the set in the form of Kubernetes: three or more indexes in a
// row make a range.
func (s IndexSet) String() string {
	var text []byte
	for i, sp := range s.spans {
		if i > 0 {
			text = append(text, ',')
		}
		text = strconv.AppendInt(text, int64(sp.lo), 10)
		switch sp.hi - sp.lo {
		case 1:
			continue
		case 2:
			text = append(text, ',')
		default:
			text = append(text, '-')
		}
		text = strconv.AppendInt(text, int64(sp.hi-1), 10)
	}
	return string(text)
}

// Len returns the number of indexes.
func (s IndexSet) Len() int { return s.count }

// IsZero reports whether the set is empty, and has no faulty text to keep.
func (s IndexSet) IsZero() bool { return s.count == 0 && s.written == "" }

// Contains reports whether the index is in the set.
func (s IndexSet) Contains(index int32) bool {
	i := sort.Search(len(s.spans), func(i int) bool { return s.spans[i].hi > index })
	return i < len(s.spans) && s.spans[i].lo <= index
}

// All yields the indexes in ascending order.
func (s IndexSet) All() iter.Seq[int32] {
	return func(yield func(int32) bool) {
		for _, sp := range s.spans {
			for i := sp.lo; i < sp.hi; i++ {
				if !yield(i) {
					return
				}
			}
		}
	}
}

// Equal reports whether two sets have the same indexes.
func (s IndexSet) Equal(other IndexSet) bool {
	return s.count == other.count && sameElements(s.spans, other.spans)
}

// fault returns what is wrong with the text that the set was unmarshalled from.
func (s IndexSet) fault() error {
	if s.written == "" {
		return nil
	}
	_, err := ParseIndexSet(s.written)
	return err
}

func setOf(spans []span) IndexSet {
	if len(spans) == 0 {
		return IndexSet{}
	}
	set := IndexSet{spans: spans}
	for _, sp := range spans {
		set.count += int(sp.hi - sp.lo)
	}
	return set
}

// indexesBelow returns the set of 0 to n-1.
func indexesBelow(n int32) IndexSet {
	if n <= 0 {
		return IndexSet{}
	}
	return setOf([]span{{0, n}})
}

// extend appends a span that starts no earlier than the last one.
func extend(spans []span, sp span) []span {
	if last := len(spans) - 1; last >= 0 && sp.lo <= spans[last].hi {
		spans[last].hi = max(spans[last].hi, sp.hi)
		return spans
	}
	return append(spans, sp)
}

// end returns one more than the highest index.
func (s IndexSet) end() int32 {
	if len(s.spans) == 0 {
		return 0
	}
	return s.spans[len(s.spans)-1].hi
}

// below returns the indexes that are less than n.
func (s IndexSet) below(n int32) IndexSet {
	if s.end() <= n {
		s.written = ""
		return s
	}
	return s.minus(setOf([]span{{n, s.end()}}))
}

func (s IndexSet) union(other IndexSet) IndexSet {
	if other.count == 0 {
		return s
	}
	a, b := s.spans, other.spans
	spans := make([]span, 0, len(a)+len(b))
	for len(a)+len(b) > 0 {
		if len(a) == 0 || (len(b) > 0 && b[0].lo < a[0].lo) {
			a, b = b, a
		}
		spans, a = extend(spans, a[0]), a[1:]
	}
	return setOf(spans)
}

func (s IndexSet) minus(other IndexSet) IndexSet {
	if other.count == 0 {
		return s
	}
	var spans []span
	cuts := other.spans
	for _, sp := range s.spans {
		for sp.lo < sp.hi {
			for len(cuts) > 0 && cuts[0].hi <= sp.lo {
				cuts = cuts[1:]
			}
			if len(cuts) == 0 || cuts[0].lo >= sp.hi {
				spans = append(spans, sp)
				break
			}
			if cuts[0].lo > sp.lo {
				spans = append(spans, span{sp.lo, cuts[0].lo})
			}
			sp.lo = cuts[0].hi
		}
	}
	return setOf(spans)
}

// overlap counts the indexes that are in both sets.
func (s IndexSet) overlap(other IndexSet) (n int) {
	a, b := s.spans, other.spans
	for len(a) > 0 && len(b) > 0 {
		n += int(max(0, min(a[0].hi, b[0].hi)-max(a[0].lo, b[0].lo)))
		if a[0].hi < b[0].hi {
			a = a[1:]
		} else {
			b = b[1:]
		}
	}
	return n
}

// sameElements is slices.Equal, but at once for slices that share their memory,
// as the immutable parts of one status and the next mostly do.
func sameElements[T comparable](a, b []T) bool {
	return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0] || slices.Equal(a, b))
}
