// Package schema lists the fields of a batch/v1 Job and CronJob, and of a JobSet.
//
// The list is generated from k8s.io/api, and a test keeps it current. Importing
// those types instead would bring in net/http, protobuf and klog, and nearly triple
// the work of a first build.
package schema

import (
	_ "embed"
	"reflect"
	"strings"
	"sync"
	"time"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/jobctl/jobset"
)

//go:generate go test -run TestFieldsMatchKubernetes -update

// fields has a line for each struct: its name, then name:type for each field.
//
//go:embed fields.txt
var fields string

// Type is written as in Go: "[]T", "map[string]T", the name of a struct, or one
// of the scalars.
type Type string

// The scalars.
const (
	String      Type = "string"
	Bool        Type = "bool"
	Int32       Type = "int32"
	Int64       Type = "int64"
	Quantity    Type = "Quantity"
	IntOrString Type = "IntOrString"
)

// Any is a value that is passed through unchecked.
const Any Type = "any"

// Fields returns the fields of a struct, or nil for any other type.
func (t Type) Fields() map[string]Type { return structs()[t] }

// Item returns the type of a list's items.
func (t Type) Item() (item Type, isList bool) { return t.cut("[]") }

// Value returns the type of a map's values.
func (t Type) Value() (value Type, isMap bool) { return t.cut("map[string]") }

func (t Type) cut(prefix string) (Type, bool) {
	rest, ok := strings.CutPrefix(string(t), prefix)
	return Type(rest), ok
}

var structs = sync.OnceValue(func() map[Type]map[string]Type {
	all := map[Type]map[string]Type{}
	for line := range strings.Lines(fields) {
		words := strings.Fields(line)
		own := map[string]Type{}
		for _, word := range words[1:] {
			name, typ, _ := strings.Cut(word, ":")
			own[name] = Type(typ)
		}
		all[Type(words[0])] = own
	}
	describe(all, reflect.TypeFor[cronctl.Extensions]())
	set := describe(all, reflect.TypeFor[jobset.Spec]())
	delete(all[set], "extensions")
	all[set]["volumeClaimPolicies"], all[set]["scheduling"] = Any, Any
	all["JobSet"] = map[string]Type{"apiVersion": String, "kind": String, "metadata": "ObjectMeta", "spec": set}
	return all
})

// CronExtensions is the type of spec.extensions in jobplan's own kind of CronJob.
const CronExtensions Type = "cronctl.Extensions"

// describe returns the Type of one of the library's settings, and adds its structs to all.
func describe(all map[Type]map[string]Type, t reflect.Type) Type {
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		return describe(all, t.Elem())
	case kind == reflect.Slice:
		return "[]" + describe(all, t.Elem())
	case kind == reflect.Map:
		return "map[string]" + describe(all, t.Elem())
	case t == reflect.TypeFor[time.Time]():
		return String
	case t == reflect.TypeFor[jobset.JobTemplate]():
		return "JobTemplateSpec"
	case kind != reflect.Struct:
		return Type(kind.String())
	}
	own := map[string]Type{}
	for _, field := range reflect.VisibleFields(t) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name != "" {
			own[name] = describe(all, field.Type)
		}
	}
	all[Type(t.String())] = own
	return Type(t.String())
}
