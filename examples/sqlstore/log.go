package sqlstore

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/jobplan/jobplan/examples/drive"
)

// The log is a text with a line for each record of each commit. A line's fields are the UID, the key as a
// JSON string, the definition and the status. An empty field leaves the earlier value as it is. The
// separators are control characters, which JSON cannot hold.
const (
	endOfField = "\x1f"
	endOfLine  = "\x1e"
	removed    = "removed" // takes the place of a status
)

// row is some whole lines. Places in the log are counted in bytes, from the first that was ever written.
type row struct {
	start int64
	lines []byte
}

// rowSize is the length beyond which a commit goes on in a new row.
const rowSize = 1 << 20

// log knows which lines still count, so that it can drop the oldest rows and write just those lines again.
type log struct {
	start, end int64
	rowSizes   []int             // of the stored rows, oldest first
	latest     map[string]places // by UID
	needed     int64             // the sum of their sizes
	unsent     []byte            // the last lines, which are for the next commit
}

// places says which lines have a record's present definition and status, and how many bytes those take.
type places struct {
	definitionAt, definitionSize, statusAt, statusSize int64
}

// note takes in the log's next line.
func (l *log) note(r *drive.Record, size int) {
	at := l.latest[r.UID]
	l.needed -= at.definitionSize + at.statusSize
	if len(r.Definition) > 0 {
		at.definitionAt, at.definitionSize = l.end, int64(size-len(r.Status))
	}
	if len(r.Status) > 0 {
		at.statusAt, at.statusSize = l.end, int64(len(r.UID)+len(r.Status))
	}
	l.end += int64(size)
	if r.Removed {
		delete(l.latest, r.UID)
	} else {
		l.latest[r.UID] = at
		l.needed += at.definitionSize + at.statusSize
	}
}

func (l *log) append(r drive.Record) error {
	var key []byte
	if r.Removed {
		r.Definition, r.Status = nil, []byte(removed)
	} else if len(r.Definition) > 0 {
		key, _ = json.Marshal(r.Key) // a string cannot fail
	}
	before := len(l.unsent)
	l.unsent = append(l.unsent, r.UID...)
	for _, field := range [...][]byte{key, r.Definition, r.Status} {
		l.unsent = append(append(l.unsent, endOfField...), field...)
	}
	l.unsent = append(l.unsent, endOfLine...)
	line := l.unsent[before:]
	if bytes.Count(line, []byte(endOfField)) != 3 || bytes.Count(line, []byte(endOfLine)) != 1 {
		return fmt.Errorf("the record with the UID %q has a control character", r.UID)
	}
	l.note(&r, len(line))
	return nil
}

// takeUnsent cuts the new lines into rows, which are valid until the next append.
func (l *log) takeUnsent() (rows []row) {
	for text := l.unsent; len(text) > 0; {
		size := min(rowSize, len(text)-1)
		size += bytes.Index(text[size:], []byte(endOfLine)) + 1
		rows, text = append(rows, row{l.end - int64(len(text)), text[:size]}), text[size:]
		l.rowSizes = append(l.rowSizes, size)
	}
	l.unsent = l.unsent[:0]
	if cap(l.unsent) > 8*rowSize {
		l.unsent = nil
	}
	return rows
}

// replay takes in the next stored row, and brings the records up to date with it.
func (l *log) replay(r row, records map[string]drive.Record) error {
	if l.end == 0 {
		l.start, l.end = r.start, r.start
	} else if l.end != r.start {
		return fmt.Errorf("the row before it ends at %d, so a row was changed or deleted", l.end)
	}
	l.rowSizes = append(l.rowSizes, len(r.lines))
	return r.each(func(line drive.Record, _ int64, size int) error {
		l.note(&line, size)
		earlier := records[line.UID]
		if len(line.Definition) == 0 {
			line.Key, line.Definition = earlier.Key, earlier.Definition
		}
		if len(line.Status) == 0 {
			line.Status = earlier.Status
		}
		records[line.UID] = line
		if line.Removed {
			delete(records, line.UID)
		}
		return nil
	})
}

func (l *log) mostlyOutdated() bool {
	const notWorthIt = 64 << 10
	return l.end-l.start > 2*l.needed+notWorthIt
}

// sizeToDrop is enough to keep ahead of the writing, and keeps one commit from working through the whole log.
func (l *log) sizeToDrop() int64 { return int64(max(rowSize, 4*len(l.unsent))) }

// drop forgets the oldest row, and appends what still counts of it.
func (l *log) drop(r row) error {
	// In a changed row, lines that still count would not be found at their places, and so be lost.
	if len(l.rowSizes) == 0 || r.start != l.start || len(r.lines) != l.rowSizes[0] {
		return errors.New("it is not the row that was written next, so a row was changed or deleted")
	}
	l.start, l.rowSizes = r.start+int64(len(r.lines)), l.rowSizes[1:]
	return r.each(func(line drive.Record, start int64, _ int) error {
		at, present := l.latest[line.UID]
		if at.definitionAt != start {
			line.Definition = nil
		}
		if at.statusAt != start {
			line.Status = nil
		}
		if !present || len(line.Definition)+len(line.Status) == 0 {
			return nil
		}
		return l.append(line)
	})
}

func (r row) each(visit func(line drive.Record, start int64, size int) error) error {
	for len(r.lines) > 0 {
		text, rest, ended := bytes.Cut(r.lines, []byte(endOfLine))
		fields := bytes.Split(text, []byte(endOfField))
		if !ended || len(fields) != 4 {
			return errors.New("it has a damaged line")
		}
		line := drive.Record{UID: string(fields[0]), Definition: fields[2], Status: fields[3], Removed: string(fields[3]) == removed}
		if len(line.Definition) > 0 && json.Unmarshal(fields[1], &line.Key) != nil {
			return errors.New("it has a damaged key")
		}
		if err := visit(line, r.start, len(text)+1); err != nil {
			return err
		}
		r = row{r.start + int64(len(text)+1), rest}
	}
	return nil
}
