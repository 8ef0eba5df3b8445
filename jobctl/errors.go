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
