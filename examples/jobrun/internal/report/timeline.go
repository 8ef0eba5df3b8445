package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jobplan/jobplan/examples/jobrun/internal/runner"
	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/sim"
)

// With more Pods than namedRows, those of a group that were created one after another share a row.
const (
	namedRows  = 40
	sharedRows = 20
)

// outcome is how a Pod is drawn. Where Pods share a cell, the greatest shows.
type outcome uint8

const (
	blank outcome = iota
	succeeded
	running
	stopped
	restarted
	failed
)

var looks = [...]struct {
	glyph, name string
	color       color
}{
	blank:     {glyph: " "},
	succeeded: {"█", "succeeded", green},
	running:   {">", "running", cyan},
	stopped:   {"-", "stopped", yellow},
	restarted: {"r", "restarted", yellow},
	failed:    {"x", "failed", red},
}

// timeline has a bar for each Pod, in order of creation.
type timeline struct {
	bars []bar
	// restarts are points on bars.
	restarts []restart
	names    []string // of the first bars
	live     map[string]int
	origin   time.Time
	// groups has the Pods outside any set, and then those of each role. A role is found by its heading, and
	// by the UIDs of its Jobs.
	groups           []group
	byHeading, byJob map[string]int32
}

// group is Pods that are drawn together.
type group struct {
	heading string
	size    int
}

// bar has its times from the origin.
type bar struct {
	from, to time.Duration
	outcome  outcome
	group    int32
}

type restart struct {
	bar int
	at  time.Duration
}

func newTimeline() *timeline {
	return &timeline{live: map[string]int{}, groups: []group{{}}, byHeading: map[string]int32{}, byJob: map[string]int32{}}
}

// assign puts a Job's Pods under a heading.
func (t *timeline) assign(uid, heading string) {
	if t.byHeading[heading] == 0 {
		t.byHeading[heading], t.groups = int32(len(t.groups)), append(t.groups, group{heading: heading})
	}
	t.byJob[uid] = t.byHeading[heading]
}

func (t *timeline) add(e *sim.Event) {
	i, known := t.live[e.Pod]
	switch {
	case e.Kind == sim.Created:
		if len(t.bars) == 0 {
			t.origin = e.Time
		}
		if len(t.bars) < namedRows {
			t.names = append(t.names, e.Pod)
		}
		t.live[e.Pod] = len(t.bars)
		t.bars = append(t.bars, bar{from: max(0, e.Time.Sub(t.origin)), outcome: running, group: t.byJob[e.UID]})
		t.groups[t.byJob[e.UID]].size++
	case !known: // it is from an earlier run
	case e.Kind == sim.Restarted:
		t.restarts = append(t.restarts, restart{i, e.Time.Sub(t.origin)})
	case e.Kind == sim.Deleted && (e.Reason == jobctl.ReasonRunTimeout || e.Reason == jobctl.ReasonPendingTimeout):
		t.bars[i].outcome = failed
	case e.Kind == sim.Deleted:
		t.bars[i].outcome = max(t.bars[i].outcome, stopped) // a forced deletion may follow a timeout
	default:
		b := &t.bars[i]
		b.to = e.Time.Sub(t.origin)
		switch {
		case b.outcome != running: // its deletion has settled that
		case e.Kind == sim.Disowned:
			b.outcome = stopped
		case e.Failed:
			b.outcome = failed
		default:
			b.outcome = succeeded
		}
		delete(t.live, e.Pod)
	}
}

func (t *timeline) draw(s *screen, now time.Time) {
	if len(t.bars) == 0 {
		return
	}
	for _, i := range t.live {
		t.bars[i].to = now.Sub(t.origin)
	}
	rowOf, labels, headings := t.rows()
	labelWidth := min(len(slices.MaxFunc(labels, func(a, b string) int { return len(a) - len(b) })), s.Width()/2)
	columns := max(1, s.Width()-labelWidth-len(" ||")-1)
	grid, total := t.plot(rowOf, len(labels), columns)

	s.endLine()
	s.paint(bold, "Timeline")
	for o := succeeded; o <= failed; o++ {
		if slices.ContainsFunc(grid, func(row []outcome) bool { return slices.Contains(row, o) }) {
			s.write("  ")
			s.paint(looks[o].color, looks[o].glyph)
			s.paint(plain, " ", looks[o].name)
		}
	}
	s.endLine()
	for i, row := range grid {
		if headings[i] != "" {
			s.paint(bold, shorten(headings[i], s.Width()-1))
			s.endLine()
		}
		label := labels[i]
		if extra := len(label) - labelWidth; extra > 0 { // Pods differ at the end of their names
			label = "~" + label[min(len(label), extra+1):]
		}
		s.write(pad(label, labelWidth))
		s.paint(dim, " |")
		for len(row) > 0 {
			n := 1
			for n < len(row) && row[n] == row[0] {
				n++
			}
			s.paint(looks[row[0]].color, strings.Repeat(looks[row[0]].glyph, n))
			row = row[n:]
		}
		s.paint(dim, "|")
		s.endLine()
	}
	s.paint(dim, pad("", labelWidth+len(" |")), axis(total, columns))
	s.endLine()
}

// rows returns the row of each bar, the label of each row, and the headings that go above some.
func (t *timeline) rows() (rowOf []int, labels []string, headings map[int]string) {
	perRow := 1
	if len(t.bars) > namedRows {
		perRow = (len(t.bars) + sharedRows - 1) / sharedRows
	}
	rowOf, headings = make([]int, len(t.bars)), map[int]string{}
	next := make([]int, len(t.groups)) // the place of each group's next bar, with perRow places in a row
	for i, g := range t.groups {
		next[i], headings[len(labels)] = len(labels)*perRow, g.heading
		for first := 0; first < g.size; first += perRow {
			labels = append(labels, fmt.Sprintf("Pods %d-%d", first+1, min(g.size, first+perRow)))
		}
	}
	for i, b := range t.bars {
		rowOf[i] = next[b.group] / perRow
		next[b.group]++
		if perRow == 1 {
			labels[rowOf[i]] = t.names[i]
		}
	}
	return rowOf, labels, headings
}

// plot returns the cells, and the time that they cover.
func (t *timeline) plot(rowOf []int, rows, columns int) (grid [][]outcome, total time.Duration) {
	for _, b := range t.bars {
		total = max(total, b.to)
	}
	edge := func(at time.Duration) int { return int(float64(at)/float64(max(total, 1))*float64(columns) + 0.5) }
	for range rows {
		grid = append(grid, make([]outcome, columns))
	}
	mark := func(bar int, from, to time.Duration, o outcome) {
		row, first := grid[rowOf[bar]], max(0, min(edge(from), columns-1))
		for i := first; i < max(edge(to), first+1); i++ { // however short it was
			row[min(i, columns-1)] = max(row[min(i, columns-1)], o)
		}
	}
	for i, b := range t.bars {
		mark(i, b.from, b.to, b.outcome)
	}
	for _, r := range t.restarts {
		mark(r.bar, r.at, r.at, restarted)
	}
	return grid, total
}

// axis labels the start, the middle if there is room, and the end.
func axis(total time.Duration, columns int) string {
	line, middle, end := "0s", runner.Span(total/2), runner.Span(total)
	if columns > 2*(len(middle)+len(end)+2) {
		line = pad(line, (columns-len(middle))/2) + middle
	}
	if columns < len(line+" "+end) {
		return shorten(end, columns+1)
	}
	return pad(line+" ", columns-len(end)) + end
}
