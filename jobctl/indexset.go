package jobctl

import (
	"encoding/json"
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"
)

// IndexSet is an immutable set of completion indexes. Its size in memory follows
// its gaps, not its members. In JSON it is text such as "0,1,3-5,7". The zero
// value is the empty set.
// +kubebuilder:validation:Type=string
type IndexSet struct {
	spans spans
	// written is the text that the set was read from, if that was faulty or
	// not in the usual form. Validation judges what the user wrote, and an API
	// server does not let it change.
	written string
}

// IndexesOf returns the set of the given indexes. It leaves out those that no Job
// can have: negative ones and math.MaxInt32.
func IndexesOf(indexes ...int32) IndexSet { return IndexSet{spans: spansOf(slices.Clone(indexes))} }

// ParseIndexSet reads a list of indexes and ranges in ascending order, such as
// "0,1,3-5,7".
func ParseIndexSet(text string) (IndexSet, error) {
	if text == "" {
		return IndexSet{}, nil
	}
	var list []span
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
		case len(list) > 0 && int32(lo) < list[len(list)-1].hi:
			fault = "is not above what comes before it"
		default:
			list = extend(list, int32(lo), int32(hi+1))
			continue
		}
		return IndexSet{}, fmt.Errorf("index list: %.30q %s", item, fault)
	}
	return IndexSet{spans: stack(nil, list)}, nil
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
	for sp := range s.spans.all() {
		if len(text) > 0 {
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
func (s IndexSet) Len() int { return int(s.spans.last().upTo()) }

// IsZero reports whether the set is empty, and has no faulty text to keep.
func (s IndexSet) IsZero() bool { return s.Len() == 0 && s.written == "" }

// Contains reports whether the index is in the set.
func (s IndexSet) Contains(index int32) bool { return s.spans.contains(index) }

// All yields the indexes in ascending order.
func (s IndexSet) All() iter.Seq[int32] {
	return func(yield func(int32) bool) {
		for sp := range s.spans.all() {
			for i := sp.lo; i < sp.hi; i++ {
				if !yield(i) {
					return
				}
			}
		}
	}
}

// Equal reports whether two sets have the same indexes.
func (s IndexSet) Equal(other IndexSet) bool { return s.spans.equal(&other.spans) }

// fault returns what is wrong with the text that the set was unmarshalled from.
func (s IndexSet) fault() error {
	if s.written == "" {
		return nil
	}
	_, err := ParseIndexSet(s.written)
	return err
}

// add sorts the indexes, and replaces the set by one that has them too.
func (s *IndexSet) add(indexes []int32) { s.spans = s.spans.union(spansOf(indexes)) }
