// Package report shows a run: as text, which on a terminal has colour, a progress
// line and a timeline, or as one JSON document.
package report

import (
	"io"
	"strconv"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"
)

// Style says what the place that text goes to can show.
type Style struct {
	// Width returns the number of columns. It is nil for anything but a terminal.
	Width func() int
	Color bool
}

// color is the escape sequence that starts one.
type color string

const (
	plain  color = ""
	bold   color = "\x1b[1m"
	dim    color = "\x1b[2m"
	red    color = "\x1b[31m"
	green  color = "\x1b[32m"
	yellow color = "\x1b[33m"
	cyan   color = "\x1b[36m"

	reset     = "\x1b[0m"
	clearLine = "\r\x1b[K"
)

// Text is written once there is this much, or this long after it came.
const (
	flushSize  = 64 << 10
	flushDelay = 50 * time.Millisecond
)

// screen gathers lines and writes them in batches, above a footer if it has one.
// Lock it around each use.
type screen struct {
	sync.Mutex
	Style
	out io.Writer
	// fail is told of the first write that fails. Later ones are dropped.
	fail func(error)
	err  error

	text, frame []byte
	footer      func() string
	footerShown bool
	timer       *time.Timer
	due         bool

	// The last time that was written, since many lines have the same.
	second int64
	stamp  []byte
}

// write adds text of any origin. All of it goes through here, so that none can start
// a line, move the cursor or change the colour.
func (s *screen) write(text string) { s.text = AppendSafe(s.text, text) }

func (s *screen) paint(c color, texts ...string) {
	painted := s.Color && c != plain
	if painted {
		s.text = append(s.text, c...)
	}
	for _, text := range texts {
		s.write(text)
	}
	if painted {
		s.text = append(s.text, reset...)
	}
}

func (s *screen) writeTime(t time.Time) {
	if t.Unix() != s.second || s.stamp == nil {
		s.second, s.stamp = t.Unix(), t.UTC().AppendFormat(s.stamp[:0], time.RFC3339)
	}
	if s.Color {
		s.paint(dim, string(s.stamp))
	} else {
		s.text = append(s.text, s.stamp...)
	}
	s.text = append(s.text, "  "...)
}

func (s *screen) endLine() {
	s.text = append(s.text, '\n')
	if len(s.text) >= flushSize {
		s.flush()
	} else {
		s.flushSoon(flushDelay)
	}
}

func (s *screen) flushSoon(delay time.Duration) {
	if s.due {
		return
	}
	s.due = true
	if s.timer != nil {
		s.timer.Reset(delay)
		return
	}
	s.timer = time.AfterFunc(delay, func() {
		s.Lock()
		defer s.Unlock()
		s.due = false
		s.flush()
	})
}

func (s *screen) flush() {
	frame := s.text
	if s.footerShown || s.footer != nil {
		s.frame = append(append(s.frame[:0], clearLine...), s.text...)
		s.footerShown = s.footer != nil
		if s.footerShown {
			s.frame = AppendSafe(s.frame, shorten(s.footer(), s.footerWidth()))
			s.flushSoon(2 * flushDelay) // it has a countdown
		}
		frame = s.frame
	}
	s.text = s.text[:0]
	if len(frame) > 0 && s.err == nil {
		_, s.err = s.out.Write(frame)
		if s.err != nil {
			s.fail(s.err)
		}
	}
}

// footerWidth leaves room for the cursor and an echoed ^C: a footer that wrapped could not be cleared.
func (s *screen) footerWidth() int { return s.Width() - len("^C") - 1 }

// hideFooter takes the footer away, and writes all that is left.
func (s *screen) hideFooter() {
	s.footer = nil
	s.flush()
}

// AppendSafe appends text with Go's escapes in place of whatever a terminal would obey,
// or a reader take for the end of a line. Tabs stay.
func AppendSafe(to []byte, text string) []byte {
	clean := 0
	for i := 0; i < len(text); {
		if c := text[i]; c-' ' < 0x7f-' ' || c == '\t' {
			i++
			continue
		}
		r, size := utf8.DecodeRuneInString(text[i:])
		if size == 1 || unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control) {
			quoted := strconv.QuoteToASCII(text[i : i+size])
			to, clean = append(append(to, text[clean:i]...), quoted[1:len(quoted)-1]...), i+size
		}
		i += size
	}
	return append(to, text[clean:]...)
}

// shorten cuts ASCII text to a width.
func shorten(text string, width int) string {
	if len(text) <= width {
		return text
	}
	return text[:max(0, width-1)] + "~"
}
