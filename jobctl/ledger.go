package jobctl

import (
	"encoding/json"

	"github.com/jobplan/jobplan/internal/envelope"
	"github.com/jobplan/jobplan/jobctl/internal/ledger"
)

// MaxSlots is the most Pods that one Job can have at a time, whatever its
// parallelism. MaxCreations is the most that one plan asks for; more follow as
// those are seen.
const (
	MaxSlots     = ledger.MaxSlots
	MaxCreations = 100_000
)

// Ledger is the part of a Status that only the planner reads: which Pods should
// exist, and what it needs for retries. It is immutable. In JSON it is a packed
// string with a format version, which every later release reads. The zero value
// is that of a Job with no Pods yet, and a ledger that was written for another
// UID counts as that too.
// +kubebuilder:validation:Type=string
type Ledger struct {
	contents   *ledger.Ledger
	unreadable envelope.Unreadable
}

// IsZero reports whether there is nothing to store.
func (l Ledger) IsZero() bool { return l.contents == nil && l.unreadable.Text == "" }

// Equal reports whether two ledgers say the same.
func (l Ledger) Equal(other Ledger) bool {
	return l.unreadable.Text == other.unreadable.Text && l.contents.Equal(other.contents)
}

// String returns the packed text, which is empty for the zero value. See also Describe.
func (l Ledger) String() string {
	if l.contents == nil {
		return l.unreadable.Text
	}
	return l.contents.Text()
}

// Describe returns what the ledger says, one fact on a line, for a person who
// wonders what a Job is waiting for. The wording may change.
func (l Ledger) Describe() string {
	if l.contents == nil {
		return l.unreadable.Describe()
	}
	return l.contents.Describe()
}

// MarshalText returns the packed text.
func (l Ledger) MarshalText() ([]byte, error) { return []byte(l.String()), nil }

// UnmarshalText never fails. Text that is damaged, or in the format of a later
// release, is kept as it is, and Reconcile refuses it with an [UnreadableError].
func (l *Ledger) UnmarshalText(text []byte) error {
	l.contents, l.unreadable = envelope.Read(string(text), ledger.Parse)
	return nil
}

// MarshalJSON returns the text as a string. Kubernetes' converters do not look for MarshalText.
func (l Ledger) MarshalJSON() ([]byte, error) { return json.Marshal(l.String()) }

// UnmarshalJSON is UnmarshalText for a string.
func (l *Ledger) UnmarshalJSON(data []byte) error {
	var text string
	if err := json.Unmarshal(data, &text); err != nil {
		return err
	}
	return l.UnmarshalText([]byte(text))
}
