package manifest

import (
	"bytes"
	"errors"
	"io"

	"go.yaml.in/yaml/v3"
)

// A file of MaxBytes can hold 16 million values, and each takes far more memory than its
// text. These are estimates in bytes, from measurement. The garbage collector lets the
// heap grow to twice what is held, so maxHeld keeps the reading of a file under 1 GiB.
const (
	maxHeld = 320 << 20

	parsedValueCost = 170
	commentCost     = 700
	// What a Job or CronJob keeps.
	keptValueCost  = 50
	keptStructCost = 300
	keptByteCost   = 5
	keptEscapeCost = 25 // on top, for a byte that JSON writes as six
)

// maxValues bounds one Job or CronJob, since each of its values may have faults to word.
const maxValues = 200_000

var errTooMany = errors.New("has too many values or comments to be read in 1 GiB of memory: split it into several files")

// budget estimates the memory that the reading of one file holds.
type budget struct {
	// parsed is for the present document, and kept for all that lasts until the file's end.
	parsed, kept int
}

func (b *budget) spent() bool { return b.parsed+b.kept > maxHeld }

// keep charges for a key or value of a Job or CronJob, and reports whether there is room for it.
func (r *reader) keep(node *yaml.Node) bool {
	r.budget.kept += keptValueCost + keptByteCost*len(node.Value)
	for _, c := range []byte(node.Value) {
		if c < ' ' || c == '<' || c == '>' || c == '&' {
			r.budget.kept += keptEscapeCost
		}
	}
	r.values++
	if r.values == maxValues+1 {
		r.fault(node.Line, "", "has more than %d values", maxValues)
	}
	return r.values <= maxValues && !r.budget.spent()
}

// mostValues is how many values a character of YAML can bring about.
var mostValues = [256]int{'-': 1, '[': 1, ',': 2, '{': 2, ':': 2, '?': 2}

// meter charges for YAML before the parser sees it, since that builds a whole document
// before it returns.
type meter struct {
	text   io.Reader
	budget *budget
	// tagCost is the most that a tag can take. A %TAG directive has a prefix copied into each.
	tagCost int
}

func newMeter(text []byte, b *budget) meter {
	m := meter{text: bytes.NewReader(text), budget: b}
	if bytes.Contains(text, []byte("%TAG")) {
		m.tagCost = len(text)
	}
	return m
}

func (m meter) Read(p []byte) (int, error) {
	n, err := m.text.Read(p)
	for _, c := range p[:n] {
		m.budget.parsed += mostValues[c] * parsedValueCost
		switch c {
		case '#':
			m.budget.kept += commentCost
		case '!':
			m.budget.kept += m.tagCost
		}
		if m.budget.spent() {
			return 0, errTooMany
		}
	}
	return n, err
}
