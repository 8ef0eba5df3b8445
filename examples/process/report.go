package process

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"sync"
	"unicode/utf8"

	"github.com/jobplan/jobplan/jobctl/sim"
)

// MaxLineBytes is the length of the longest Line. A longer one comes in pieces.
const MaxLineBytes = 16 << 10

// Line is a line that a container wrote to its standard output or standard error.
type Line struct {
	Job, Pod, Container string
	// Text has no line ending. It may hold any other bytes, so escape it for a terminal.
	Text string
	// Notice says that these are the executor's words about the Pod, such as why its
	// command could not start.
	Notice bool
}

// reporter makes the callbacks, one at a time.
type reporter struct {
	Options

	queueMu sync.Mutex
	events  []sim.Event

	calling sync.Mutex
	noted   map[string]bool
}

func (r *reporter) queue(event sim.Event) {
	if r.OnEvent != nil {
		r.queueMu.Lock()
		defer r.queueMu.Unlock()
		r.events = append(r.events, event)
	}
}

// deliver returns when every event that was queued before it has been passed on.
func (r *reporter) deliver() {
	r.calling.Lock()
	defer r.calling.Unlock()
	r.queueMu.Lock()
	events := r.events
	r.events = nil
	r.queueMu.Unlock()
	for _, event := range events {
		r.OnEvent(event)
	}
}

func (r *reporter) line(line Line) {
	if r.OnLine != nil {
		r.calling.Lock()
		defer r.calling.Unlock()
		r.OnLine(line)
	}
}

func (r *reporter) pace(ctx context.Context) {
	if r.Pace != nil {
		r.Pace(ctx)
	}
}

func (r *reporter) note(notes ...string) {
	r.calling.Lock()
	defer r.calling.Unlock()
	for _, note := range notes {
		if r.OnNote != nil && !r.noted[note] {
			r.noted[note] = true
			r.OnNote(note)
		}
	}
}

// readLines passes on each line until reading fails or ends.
func readLines(from io.Reader, each func(string)) {
	scanner := bufio.NewScanner(from)
	scanner.Buffer(nil, 2*MaxLineBytes)
	scanner.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		advance, line, err := bufio.ScanLines(data, atEOF)
		if len(line) <= MaxLineBytes && (advance > 0 || len(bytes.TrimSuffix(data, []byte("\r"))) <= MaxLineBytes) {
			return advance, line, err
		}
		cut := MaxLineBytes
		for cut > MaxLineBytes-utf8.UTFMax && !utf8.RuneStart(data[cut]) {
			cut--
		}
		return cut, data[:cut], nil
	})
	for scanner.Scan() {
		each(scanner.Text())
	}
}
