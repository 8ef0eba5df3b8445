package jobctl

import (
	"errors"
	"slices"
	"strings"

	"github.com/jobplan/jobplan/internal/fault"
	"github.com/jobplan/jobplan/internal/printable"
)

// ErrStaleStatus is in Reconcile's error when the snapshot has a Pod that the Job's status has not
// planned. Mostly a newer status has been saved since, so read the Job again. If the error lasts,
// the status was cleared or restored under the same UID: put the latest back, or use a new UID.
var ErrStaleStatus = errors.New("the status is older than the Pods, or was cleared under the same UID")

var errNegativeShare = errors.New("jobctl: the Share has a negative number of Pods")

// UnreadableError is Reconcile's error for a status that was edited, cut short, or written by a later
// release. Decoding keeps the text of such a field and encodes it unchanged, so nothing is lost, and
// other objects in the same list are not held up.
type UnreadableError struct {
	// Path names the field, such as "status.ledger".
	Path string
	Err  error
}

// Error returns the path and what is wrong with the field.
func (e *UnreadableError) Error() string { return e.Path + " cannot be read: " + e.Err.Error() }

// Unwrap returns Err.
func (e *UnreadableError) Unwrap() error { return e.Err }

// FieldError is one fault in a spec.
type FieldError struct {
	// Path names the field as an API server does, such as "spec.parallelism".
	Path string
	// Detail says what is wrong with it.
	Detail string
}

// Error returns the path and the detail.
func (e FieldError) Error() string { return printable.Text(e.Path) + ": " + e.Detail }

// FieldErrors is every fault that was found in a spec. Get it with errors.As.
type FieldErrors []FieldError

// Error returns one line for each fault.
func (e FieldErrors) Error() string {
	lines := make([]string, len(e))
	for i, fault := range e {
		lines[i] = fault.Error()
	}
	return strings.Join(lines, "\n")
}

type faults = fault.List[FieldErrors, FieldError]

// sortFaults orders faults that were found in the random order of a map.
func sortFaults(found faults) {
	slices.SortFunc(found, func(a, b FieldError) int { return strings.Compare(a.Error(), b.Error()) })
}
