// Package fault collects what is wrong with a spec, field by field.
package fault

import (
	"errors"
	"fmt"
	"strconv"
)

// List collects faults. Its parameters are jobctl.FieldErrors and jobctl.FieldError, which are
// declared where users read of them.
type List[Errors interface {
	~[]Error
	error
}, Error ~struct{ Path, Detail string }] []Error

// Add notes that the field at a path has a fault.
func (l *List[_, Error]) Add(path, detail string) { *l = append(*l, Error{path, detail}) }

// Addf is Add with a formatted detail.
func (l *List[_, _]) Addf(path, format string, args ...any) {
	l.Add(path, fmt.Sprintf(format, args...))
}

// AddIf is Add if the condition holds.
func (l *List[_, _]) AddIf(condition bool, path, detail string) {
	if condition {
		l.Add(path, detail)
	}
}

// AddError adds a fault unless err is nil.
func (l *List[_, _]) AddError(path string, err error) {
	if err != nil {
		l.Add(path, err.Error())
	}
}

// AddUnder adds the faults of a template, whose paths start at the prefix.
func (l *List[Errors, _]) AddUnder(prefix string, err error) {
	var faults Errors
	errors.As(err, &faults)
	for _, fault := range faults {
		inner := struct{ Path, Detail string }(fault)
		l.Add(prefix+inner.Path, inner.Detail)
	}
}

// Err returns the faults, or nil if there are none.
func (l List[Errors, Error]) Err() error {
	if len(l) == 0 {
		return nil
	}
	return Errors([]Error(l))
}

// AtLeast adds a fault if a field is set, and too low.
func AtLeast[Errors interface {
	~[]Error
	error
}, Error ~struct{ Path, Detail string }, N int32 | int64](l *List[Errors, Error], path string, field *N, least N) {
	if field != nil && *field < least {
		l.Addf(path, "must be at least %d, not %d", least, *field)
	}
}

// Element returns the path of one element of a list.
func Element(list string, i int) string { return list + "[" + strconv.Itoa(i) + "]" }
