// Package selector matches labels as Kubernetes does, and tells who owns which Pod.
//
// A [Selector] comes from text, by [Parse], or from the JSON form of a manifest, by
// [Spec.Compile]. [ForJob] makes the labels and the selector that keep a Job's Pods its own.
// [Owner.Claim] decides whether to keep, adopt or release a Pod, [Overlap] tells whether two
// selectors could compete for one, and an [Index] finds a Pod's owners among many.
package selector

import (
	"slices"
	"strconv"
	"strings"
)

// A Selector is a list of conditions on labels, all of which must hold. It is immutable, cheap to
// copy and safe for concurrent use. The zero Selector matches everything.
type Selector struct {
	terms []term // sorted by key
}

// A term is one condition on one key.
type term struct {
	key    string
	values []string // sorted
	bound  int64    // values[0] as a number, for opGreater and opLess
	op     op
}

// An op is the operator of a term. Synonyms are kept apart so that a selector prints as written.
type op uint8

const (
	opEquals op = iota
	opDoubleEquals
	opIn
	opExists
	opGreater
	opLess
	opNotEquals
	opNotIn
	opAbsent
)

// listsValues reports whether the label must have one of the term's values.
func (o op) listsValues() bool { return o <= opIn }

// needsLabel reports whether the term fails when its label is missing.
func (o op) needsLabel() bool { return o < opNotEquals }

// infix returns what is printed between the key and the values.
func (o op) infix() string {
	return [...]string{
		opEquals: "=", opDoubleEquals: "==", opNotEquals: "!=", opGreater: ">", opLess: "<",
		opIn: " in (", opNotIn: " notin (", opExists: "", opAbsent: "",
	}[o]
}

// newSelector takes over the terms.
func newSelector(terms []term) Selector {
	// Not a stable sort: this one leaves terms with equal keys in the order Kubernetes prints.
	slices.SortFunc(terms, func(a, b term) int { return strings.Compare(a.key, b.key) })
	return Selector{terms}
}

// Matches reports whether the labels meet every condition. It does not validate them.
func (s Selector) Matches(labels map[string]string) bool {
	for i := range s.terms {
		t := &s.terms[i]
		value, present := labels[t.key]
		var holds bool
		switch {
		case !present:
			holds = !t.op.needsLabel()
		case t.op == opEquals, t.op == opDoubleEquals:
			holds = value == t.values[0]
		case t.op == opNotEquals:
			holds = value != t.values[0]
		case t.op == opIn, t.op == opNotIn:
			holds = contains(t.values, value) == (t.op == opIn)
		case t.op == opExists, t.op == opAbsent:
			holds = t.op == opExists
		default:
			n, err := strconv.ParseInt(value, 10, 64)
			holds = err == nil && n != t.bound && (n > t.bound) == (t.op == opGreater)
		}
		if !holds {
			return false
		}
	}
	return true
}

// Unmet returns the conditions that the labels fail, to name in a message.
func (s Selector) Unmet(labels map[string]string) Selector {
	return Selector{slices.DeleteFunc(slices.Clone(s.terms), func(t term) bool {
		return Selector{[]term{t}}.Matches(labels)
	})}
}

// shortList is the length up to which reading a whole list beats searching or hashing.
const shortList = 8

func contains(sorted []string, value string) bool {
	if len(sorted) <= shortList {
		return slices.Contains(sorted, value)
	}
	_, found := slices.BinarySearch(sorted, value)
	return found
}

// String returns the selector in the syntax of [Parse], with keys and values sorted.
func (s Selector) String() string {
	text := make([]byte, 0, 128)
	for i := range s.terms {
		if i > 0 {
			text = append(text, ',')
		}
		text = s.terms[i].appendTo(text)
	}
	return string(text)
}

func (t *term) appendTo(text []byte) []byte {
	if t.op == opAbsent {
		text = append(text, '!')
	}
	text = append(text, t.key...)
	text = append(text, t.op.infix()...)
	for i, value := range t.values {
		if i > 0 {
			text = append(text, ',')
		}
		text = append(text, value...)
	}
	if t.op == opIn || t.op == opNotIn {
		text = append(text, ')')
	}
	return text
}
