package schema

import (
	"flag"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
)

var update = flag.Bool("update", false, "write fields.txt from k8s.io/api")

func TestFieldsMatchKubernetes(t *testing.T) {
	lines := listing{}
	lines.describe(reflect.TypeFor[batchv1.Job]())
	lines.describe(reflect.TypeFor[batchv1.CronJob]())
	want := strings.Join(slices.Sorted(maps.Values(lines)), "\n") + "\n"
	if *update {
		require.NoError(t, os.WriteFile("fields.txt", []byte(want), 0o644))
		return
	}
	require.Equal(t, want, strings.ReplaceAll(fields, "\r", ""), "run go generate")
	listed := maps.Clone(structs())
	maps.DeleteFunc(listed, func(t Type, _ map[string]Type) bool { return strings.Contains(string(t), ".") || t == "JobSet" })
	require.Len(t, listed, len(lines), "two structs have one name")
}

// listing holds the line of each struct.
type listing map[reflect.Type]string

func (l listing) describe(t reflect.Type) string {
	switch name := t.Name(); {
	case name == "Time":
		return string(String)
	case Type(name) == Quantity, Type(name) == IntOrString:
		return name
	case t.Kind() == reflect.Pointer:
		return l.describe(t.Elem())
	case t.Kind() == reflect.Slice:
		return "[]" + l.describe(t.Elem())
	case t.Kind() == reflect.Map:
		return "map[string]" + l.describe(t.Elem())
	case t.Kind() == reflect.Struct:
		if _, seen := l[t]; !seen {
			l[t] = "" // a struct may contain itself
			l[t] = name + l.fields(t)
		}
		return name
	default:
		return t.Kind().String()
	}
}

func (l listing) fields(t reflect.Type) (text string) {
	for field := range t.Fields() {
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name {
		case "":
			text += l.fields(field.Type)
		case "status", "managedFields":
			if field.Type.Kind() == reflect.String { // a condition's status is the user's
				text += " status:string"
			}
		default:
			text += " " + name + ":" + l.describe(field.Type)
		}
	}
	return text
}
