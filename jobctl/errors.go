package jobctl

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jobplan/jobplan/internal/printable"
)

// ErrStaleStatus is in Reconcile's error when the snapshot has a Pod that was
// planned after the Job's status was saved. Read the Job again.
var ErrStaleStatus = errors.New("the status is older than the Pods")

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

// faults collects FieldErrors.
type faults FieldErrors

func (f *faults) add(path, detail string) { *f = append(*f, FieldError{path, detail}) }

func (f *faults) addf(path, format string, args ...any) { f.add(path, fmt.Sprintf(format, args...)) }

// addErr adds a fault if err is one.
func (f *faults) addErr(path string, err error) {
	if err != nil {
		f.add(path, err.Error())
	}
}

// sortFrom orders the latest faults, which were found in the random order of a map.
func (f *faults) sortFrom(first int) {
	slices.SortFunc((*f)[first:], func(a, b FieldError) int { return strings.Compare(a.Error(), b.Error()) })
}

func (f *faults) err() error {
	if len(*f) == 0 {
		return nil
	}
	return FieldErrors(*f)
}
