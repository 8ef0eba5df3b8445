package conformance

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// view is all that is compared of a frame. A field that is absent reads as empty.
type view map[field]string

type field struct {
	kind kind
	name string
}

type kind string

const (
	created   kind = "create"    // a call; the name is the object's UID
	deleted   kind = "delete"    // likewise
	tracked   kind = "tracked"   // a Pod that has the controller's finalizer
	status    kind = "status"    // a field of the status
	condition kind = "condition" // a Job's condition
)

// String leaves out the fields that are empty or zero.
func (v view) String() string {
	var items []string
	for f, value := range v {
		if value != "" && (value != "0" || strings.HasSuffix(f.name, "Indexes")) && f.kind != tracked {
			items = append(items, f.name+"="+value)
		}
	}
	slices.Sort(items)
	return strings.Join(items, ", ")
}

func (v view) with(more view) view {
	maps.Copy(v, more)
	return v
}

// named returns the names of the fields of a kind, in order.
func (v view) named(k kind) (names []string) {
	for f := range v {
		if f.kind == k {
			names = append(names, f.name)
		}
	}
	slices.Sort(names)
	return names
}

// side is one side of a comparison at one beat.
type side struct {
	frame
	view view
	// past holds the frames before this beat, of which there is at least one.
	past []frame
}

func (s *side) before() *frame { return &s.past[len(s.past)-1] }

// moment is both sides at one beat.
type moment struct {
	at           time.Time
	theirs, ours side
}

// differences returns the fields in which the sides disagree.
func (m *moment) differences() (fields []field) {
	for f := range maps.Clone(m.theirs.view).with(m.ours.view) {
		if m.differs(f) {
			fields = append(fields, f)
		}
	}
	slices.SortFunc(fields, func(a, b field) int { return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.name, b.name)) })
	return fields
}

func (m *moment) differs(f field) bool { return m.theirs.view[f] != m.ours.view[f] }

// An excuse is a deliberate difference from Kubernetes. It has one of two forms.
type excuse struct {
	name string
	// amend changes upstream's view to what the difference should make of it. The views then have
	// to be equal, and the comparison goes on.
	amend func(*moment)
	// forks reports that the difference has just made the sides decide differently, each as the
	// table says. Nothing can be compared from then on.
	forks func(*moment) bool
}

func namesOf(excuses []excuse, except ...string) (names []string) {
	for _, e := range excuses {
		if !slices.Contains(except, e.name) {
			names = append(names, e.name)
		}
	}
	return names
}

// comparison says how to compare the runs of one kind of controller.
type comparison struct {
	view    func(*frame) view
	excuses []excuse
	// cover names the features that are at work in a moment at which the sides agree.
	cover func(m *moment, note func(feature string))
}

// finding is the result of comparing two runs.
type finding struct {
	features, excuses map[string]bool
	beats             int
	forked            bool
	// mismatch describes an unexplained difference, and symptom groups it with others like it.
	mismatch, symptom string
}

func (c *comparison) compare(theirs, ours []frame) finding {
	found := finding{features: map[string]bool{}, excuses: map[string]bool{}}
	for _, at := range beatsOf(theirs, ours)[1:] {
		m := &moment{at, c.sideAt(theirs, at), c.sideAt(ours, at)}
		for _, e := range c.excuses {
			if e.amend != nil && !maps.Equal(m.theirs.view, m.ours.view) {
				unamended := maps.Clone(m.theirs.view)
				if e.amend(m); !maps.Equal(unamended, m.theirs.view) {
					found.excuses[e.name] = true
				}
			}
		}
		if len(m.differences()) > 0 {
			i := slices.IndexFunc(c.excuses, func(e excuse) bool { return e.forks != nil && e.forks(m) })
			if found.forked = i >= 0; found.forked {
				found.excuses[c.excuses[i].name] = true
			} else {
				found.mismatch, found.symptom = m.report(), m.symptom()
			}
			break
		}
		found.beats++
		c.cover(m, func(feature string) { found.features[feature] = true })
	}
	return found
}

func beatsOf(theirs, ours []frame) (beats []time.Time) {
	for _, frames := range [][]frame{theirs, ours} {
		for i := range frames {
			beats = append(beats, frames[i].at)
		}
	}
	slices.SortFunc(beats, time.Time.Compare)
	return slices.CompactFunc(beats, time.Time.Equal)
}

func (c *comparison) sideAt(frames []frame, at time.Time) side {
	i, recorded := slices.BinarySearchFunc(frames, at, func(f frame, at time.Time) int { return f.at.Compare(at) })
	s := side{past: frames[:i]}
	if recorded {
		s.frame = frames[i]
	} else {
		s.frame = frames[i-1]
		s.at, s.calls = at, nil
	}
	s.view = c.view(&s.frame).with(s.calls)
	return s
}

func (m *moment) symptom() string {
	var parts []string
	for _, f := range m.differences() {
		if f.kind != status && f.kind != condition {
			f.name = ""
		}
		parts = append(parts, strings.TrimSpace(string(f.kind)+" "+f.name))
	}
	return strings.Join(slices.Compact(parts), ", ")
}

// report gives the fields that differ, and what led up to that.
func (m *moment) report() string {
	var b strings.Builder
	fmt.Fprintf(&b, "at %s (jobplan waits for %q):\n", clock(m.at), m.ours.wait)
	for _, f := range m.differences() {
		fmt.Fprintf(&b, "  %s %s: upstream %q, jobplan %q\n", f.kind, f.name, m.theirs.view[f], m.ours.view[f])
	}
	b.WriteString("upstream's run:\n")
	told := map[string]string{}
	for _, f := range append(slices.Clip(m.theirs.past), m.theirs.frame) {
		var news []string
		for subject, text := range f.describe() {
			if told[subject] != text {
				told[subject], news = text, append(news, subject+": "+text)
			}
		}
		for call := range f.calls {
			news = append(news, string(call.kind)+" "+call.name)
		}
		slices.Sort(news)
		for _, line := range news {
			fmt.Fprintf(&b, "  %s %s\n", clock(f.at), line)
		}
	}
	return b.String()
}

// clock gives a time in the Jobs' histories as seconds from their start, and any other in full.
func clock(t time.Time) string {
	if since := t.Sub(epoch); since.Abs() < 3*time.Hour {
		return fmt.Sprintf("%gs", since.Seconds())
	}
	return t.UTC().Format("2006-01-02T15:04:05.9")
}

// ever reports whether something held in any frame up to and including this one.
func (s *side) ever(holds func(*frame) bool) bool {
	for i := range s.past {
		if holds(&s.past[i]) {
			return true
		}
	}
	return holds(&s.frame)
}

func (m *moment) agree(fields ...field) bool { return !slices.ContainsFunc(fields, m.differs) }
