package selector

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// Overlap reports whether some valid set of labels matches both selectors. If so, it returns
// such a set, with no label that it could do without. The same selectors give the same witness.
//
// Overlap(s, s) tells whether s can match any Pod at all.
func Overlap(a, b Selector) (witness map[string]string, ok bool) {
	witness = map[string]string{}
	// Conditions on different keys are independent, so each key is solved on its own.
	for x, y := a.terms, b.terms; len(x)+len(y) > 0; {
		key := firstKey(x, y)
		d := demand{most: math.MaxInt64}
		x, y = d.take(x, key), d.take(y, key)
		if !d.present {
			continue
		}
		value, found := d.solve()
		if !found {
			return nil, false
		}
		witness[key] = value
	}
	return witness, true
}

func firstKey(x, y []term) string {
	if len(y) == 0 || len(x) > 0 && x[0].key < y[0].key {
		return x[0].key
	}
	return y[0].key
}

// A demand is all that some terms ask of one label.
type demand struct {
	present, impossible bool
	listed              bool     // The value must be among allowed.
	allowed             []string // sorted
	excluded            []string
	numeric             bool  // The value must be a number within the bounds.
	least, most         int64 // inclusive; a valid value is never negative
}

// take adds the leading terms that have this key, and returns the rest.
func (d *demand) take(terms []term, key string) []term {
	for ; len(terms) > 0 && terms[0].key == key; terms = terms[1:] {
		t := &terms[0]
		d.present = d.present || t.op.needsLabel()
		switch t.op {
		case opEquals, opDoubleEquals, opIn:
			d.allow(t.values)
		case opNotEquals, opNotIn:
			d.excluded = append(d.excluded, t.values...)
		case opGreater:
			d.numeric, d.least = true, max(d.least, t.bound+1)
			d.impossible = d.impossible || t.bound == math.MaxInt64
		case opLess:
			d.numeric, d.most = true, min(d.most, t.bound-1)
		case opAbsent:
			d.impossible = true
		}
	}
	return terms
}

// allow narrows the allowed values to those that are also in the sorted list.
func (d *demand) allow(values []string) {
	if d.listed {
		values = slices.DeleteFunc(slices.Clone(values), func(v string) bool { return !contains(d.allowed, v) })
	}
	d.listed, d.allowed = true, values
}

// solve finds a value for a label that must be present.
func (d *demand) solve() (value string, found bool) {
	if d.impossible || d.least > d.most {
		return "", false
	}
	slices.Sort(d.excluded)
	if !d.listed {
		return d.invent()
	}
	for _, value := range d.allowed {
		if d.withinBounds(value) && !contains(d.excluded, value) {
			return value, true
		}
	}
	return "", false
}

func (d *demand) withinBounds(value string) bool {
	if !d.numeric {
		return true
	}
	n, err := strconv.ParseInt(value, 10, 64)
	return err == nil && d.least <= n && n <= d.most
}

// invent finds a number within the bounds that is not excluded. Exclusions compare text, so "05"
// can serve where "5" cannot. Each miss uses up an exclusion, which keeps the search short.
func (d *demand) invent() (value string, found bool) {
	for zeros := range maxName {
		for n := uint64(d.least); n <= uint64(d.most); n++ {
			value := strings.Repeat("0", zeros) + strconv.FormatUint(n, 10)
			if len(value) > maxName {
				break
			}
			if !contains(d.excluded, value) {
				return value, true
			}
		}
	}
	return "", false
}
