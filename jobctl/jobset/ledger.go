package jobset

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/jobplan/jobplan/internal/envelope"
)

// Ledger is the planner's own memory: each child's latest attempt, and what became of it. It is
// immutable. In JSON it is a packed string with a format version, which every later release reads. The
// zero Ledger is empty, and one that was written for another UID counts as that too.
// +kubebuilder:validation:Type=string
type Ledger struct {
	contents   *ledger
	unreadable envelope.Unreadable
}

// IsZero reports whether there is nothing to store.
func (l Ledger) IsZero() bool { return l.contents == nil && l.unreadable.Text == "" }

// Equal reports whether two ledgers say the same.
func (l Ledger) Equal(other Ledger) bool {
	a, b := l.contents, other.contents
	return l.unreadable.Text == other.unreadable.Text &&
		(a == b || a != nil && b != nil && a.header == b.header && slices.Equal(a.entries, b.entries))
}

// String returns the packed text, which is empty for the zero value. See also Describe.
func (l Ledger) String() string {
	if l.contents == nil {
		return l.unreadable.Text
	}
	return l.contents.text()
}

// Describe returns a line for each child, in the order of the spec, for a person who wonders what a set
// is waiting for. The wording may change.
func (l Ledger) Describe() string {
	if l.contents == nil {
		return l.unreadable.Describe()
	}
	var lines []string
	for i, e := range l.contents.entries {
		words := [...]string{"is to follow", "is to follow after a delay", "is to be created", "runs", "is succeeding", "has succeeded", "has failed"}
		attempt := e.attempt
		if e.state < open {
			attempt++
		}
		lines = append(lines, fmt.Sprintf("child %d: attempt %d %s", i, attempt, words[e.state]))
	}
	return strings.Join(lines, "\n")
}

// MarshalJSON returns the packed text as a string.
func (l Ledger) MarshalJSON() ([]byte, error) { return json.Marshal(l.String()) }

// UnmarshalJSON takes any string. Text that is damaged, or in the format of a later release, is kept
// as it is, and Reconcile refuses it with a [jobctl.UnreadableError].
func (l *Ledger) UnmarshalJSON(data []byte) error {
	var text string
	err := json.Unmarshal(data, &text)
	l.contents, l.unreadable = envelope.Read(text, parseLedger)
	return err
}

// ledger is what a Ledger holds.
type ledger struct {
	header
	entries []entry // by role, and then by index
}

type header struct {
	// owner is a hash of the set's UID, and shape of its roles' names and replicas.
	owner, shape int64
	// restarted is when the whole set restarted, until the delay is over.
	restarted mark
	// gaveUp is when the set last gave up an attempt that a lagging snapshot may lack.
	gaveUp mark
	// timer is the start of the deadline or, once the set has finished, of its time to live.
	timer mark
}

// entry is the latest attempt of one child.
type entry struct {
	attempt int32
	// rule is the position of the failure rule that matched, or the number of rules if none did.
	rule  int32
	state state
	// since is when the attempt was first seen, had its outcome fixed, or was restarted.
	since mark
}

// state is how far an attempt has got. Ledgers store its values.
type state uint8

const (
	vacant     state = iota // it is given up, or there has been none
	delayed                 // the same, after a restart of this child alone whose delay is not over
	open                    // it is to be created
	seen                    // a snapshot has shown it
	succeeding              // its success is fixed, but its Pods may still be stopping
	succeeded
	failed
)
