package printable

import (
	"fmt"
	"strings"
	"time"
)

// Plan collects the lines of a printed plan, so that the plans of all planners read alike.
type Plan []string

// Add adds a line. The values are names and reasons, which may be users' text.
func (p *Plan) Add(format string, values ...string) {
	printed := make([]any, len(values))
	for i, value := range values {
		printed[i] = Text(value)
	}
	*p = append(*p, fmt.Sprintf(format, printed...))
}

// Join ends the plan with what it waits for and when it wakes, and returns its text.
func (p Plan) Join(separator, wait string, wake time.Time) string {
	if wait != "" {
		p.Add("wait (%s)", wait)
	}
	if !wake.IsZero() {
		p.Add("wake at %s", wake.Format(time.RFC3339Nano))
	}
	if len(p) == 0 {
		return "nothing to do"
	}
	return strings.Join(p, separator)
}
