package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jobplan/jobplan/jobctl"
)

// Error is one fault in a manifest. What does not apply is left zero.
type Error struct {
	File string
	Line int
	// Object is a kind and a name, such as `Job "pi"`.
	Object string
	// Field is a path, such as "spec.template.spec.containers[0].name".
	Field  string
	Detail string
}

// Error returns one line, with any control characters escaped.
func (e *Error) Error() string {
	place := e.File
	if e.Line > 0 {
		place += ":" + strconv.Itoa(e.Line)
	}
	parts := slices.DeleteFunc([]string{place, e.Object, e.Field, e.Detail}, func(s string) bool { return s == "" })
	var line strings.Builder
	for _, r := range strings.Join(parts, ": ") {
		if strconv.IsPrint(r) {
			line.WriteRune(r)
		} else {
			line.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return line.String()
}

// Blame says where the object is in front of each fault that err holds. It is for
// errors that are found later, such as those of Job.Update. A nil err stays nil.
func (o Object) Blame(err error) error {
	var faults []error
	for _, f := range fieldErrors(err, false) {
		faults = append(faults, &Error{o.File, o.Line, title(o.Kind, o.Name), f.Path, f.Detail})
	}
	return errors.Join(faults...)
}

// fieldErrors lists the faults in err, with the paths that they have in a manifest.
func fieldErrors(err error, extensionsInSpec bool) jobctl.FieldErrors {
	if err == nil {
		return nil
	}
	faults, ok := errors.AsType[jobctl.FieldErrors](err)
	if !ok {
		return jobctl.FieldErrors{{Detail: err.Error()}}
	}
	faults = slices.Clone(faults)
	for i := range faults {
		if path := &faults[i].Path; !extensionsInSpec || !strings.HasPrefix(*path, "spec.extensions") {
			*path = strings.Replace(*path, "spec.extensions", extensionsPath, 1)
		}
	}
	return faults
}

func title(kind, name string) string {
	if name == "" {
		return fmt.Sprintf("%.80s", kind)
	}
	return fmt.Sprintf("%.80s %.253q", cmp.Or(kind, "object"), name)
}

// maxFaults is where reading stops. Nobody reads more, and some are slow to word.
const maxFaults = 50

func (r *reader) full() bool { return len(r.faults) > maxFaults }

func (r *reader) fault(line int, field, format string, args ...any) {
	switch {
	case len(r.faults) < maxFaults:
		r.faults = append(r.faults, &Error{r.at.File, line, r.at.Object, fmt.Sprintf("%.300s", field), fmt.Sprintf(format, args...)})
	case !r.full():
		r.faults = append(r.faults, &Error{File: r.at.File, Detail: "has more faults than these"})
	}
}
