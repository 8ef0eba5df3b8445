package manifest

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"

	"github.com/jobplan/jobplan/examples/manifest/internal/schema"
)

// tree is a JSON object that has been checked against the schema.
type tree map[string]any

// at returns the object at a path. If there is none it is nil, and reads as empty.
func (t tree) at(path ...string) tree {
	for _, key := range path {
		t, _ = t[key].(tree)
	}
	return t
}

// serverMade lists the fields that a dump has and a new object does not. They are
// dropped unread, so they may be those of any version of Kubernetes.
var serverMade = map[schema.Type][]string{
	"PersistentVolumeClaimTemplate": {"status"},
	"ObjectMeta": {
		"uid", "resourceVersion", "generation", "selfLink", "creationTimestamp", "deletionTimestamp",
		"deletionGracePeriodSeconds", "managedFields", "ownerReferences", "clusterName",
	},
}

// decode checks a node against its type and returns it as JSON values.
func (r *reader) decode(node *yaml.Node, t schema.Type, path string) any {
	if r.full() || !r.keep(node) {
		return nil
	}
	switch {
	case t != schema.Any:
	case node.Kind == yaml.SequenceNode:
		t = "[]" + t
	case node.Kind == yaml.MappingNode:
		t = "map[string]" + t
	default:
		return scalar(node)
	}
	item, isList := t.Item()
	value, isMap := t.Value()
	switch {
	case isNull(node) && t == schema.String:
		return ""
	case isNull(node) && t == schema.Quantity:
		return "0"
	case isList:
		if r.expect(node, yaml.SequenceNode, path, "a list") {
			list := make([]any, len(node.Content))
			for i, inner := range node.Content {
				list[i] = r.decode(resolve(inner), item, path+"["+strconv.Itoa(i)+"]")
			}
			return list
		}
	case isMap:
		if r.expect(node, yaml.MappingNode, path, "a mapping") {
			values := tree{}
			for _, e := range r.entries(node, path) {
				at := path + "[" + e.key.Value + "]"
				if !readsAsWritten(e.key) {
					r.fault(e.key.Line, at, "put the key in quotes, or kubectl takes it for %s", describe(e.key))
				}
				if r.keep(e.key) {
					values[e.key.Value] = r.decode(e.value, value, at)
				}
			}
			return values
		}
	case t.Fields() != nil:
		if r.expect(node, yaml.MappingNode, path, "a mapping") {
			return r.decodeStruct(node, t, path)
		}
	default:
		scalar, want := decodeScalar(node, t)
		if want != "" {
			r.fault(node.Line, path, "must be %s, not %s", want, describe(node))
		}
		return scalar
	}
	return nil
}

func (r *reader) expect(node *yaml.Node, kind yaml.Kind, path, want string) bool {
	if node.Kind != kind {
		r.fault(node.Line, path, "must be %s, not %s", want, describe(node))
	}
	return node.Kind == kind
}

func (r *reader) decodeStruct(node *yaml.Node, t schema.Type, path string) tree {
	r.budget.kept += keptStructCost
	values, fields, dropped := tree{}, t.Fields(), serverMade[t]
	for _, e := range r.entries(node, path) {
		name := e.key.Value
		switch field, known := fields[name]; {
		case name == "status" && t == schema.Type(r.kind):
			r.checkStatus(e.value)
		case slices.Contains(dropped, name), r.full():
		case name == "extensions" && t == "CronJobSpec" && r.apiVersion == ownAPIVersion:
			if !isNull(e.value) {
				values[name] = r.decode(e.value, schema.CronExtensions, join(path, name))
			}
		case !known:
			r.fault(e.key.Line, join(path, name), "unknown field%s", hint(r.kind, t, name))
		case !isNull(e.value):
			values[name] = r.decode(e.value, field, join(path, name))
		}
	}
	return values
}

// checkStatus lets an object's status be dropped unread, but for settings that were
// added to the end of a dump and would be lost with it.
func (r *reader) checkStatus(status *yaml.Node) {
	pairs(status, func(_ *yaml.Node, e entry) {
		name := e.key.Value
		if slices.ContainsFunc([]schema.Type{"JobSpec", "CronJobSpec", "jobset.Spec"}, func(t schema.Type) bool { return t.Fields()[name] != "" }) {
			r.fault(e.key.Line, join("status", name), "unknown field%s", hint(r.kind, "", name))
		}
	})
}

func join(path, name string) string {
	if path == "" {
		return name
	}
	return path + "." + name
}

// entries lists a mapping with its merges carried out, and reports duplicate keys.
func (r *reader) entries(node *yaml.Node, path string) []entry {
	type origin struct {
		mapping *yaml.Node
		name    string
	}
	list := make([]entry, 0, len(node.Content)/2)
	seen, places := map[origin]*yaml.Node{}, map[string]int{}
	pairs(node, func(in *yaml.Node, e entry) {
		first := seen[origin{in, e.key.Value}]
		place, listed := places[e.key.Value]
		switch {
		case e.key.Kind != yaml.ScalarNode:
			r.fault(e.key.Line, path, "has %s for a key: is this a template that was not filled in?", describe(e.key))
		case first != nil && first != e.key:
			advice := ""
			if path == "" && (e.key.Value == "apiVersion" || e.key.Value == "kind") {
				advice = " (is a --- missing between two objects?)"
			}
			r.fault(e.key.Line, join(path, e.key.Value), "duplicate key: it is also on line %d%s", first.Line, advice)
		case listed:
			seen[origin{in, e.key.Value}], list[place] = e.key, e
		default:
			seen[origin{in, e.key.Value}], places[e.key.Value] = e.key, len(list)
			list = append(list, e)
		}
	})
	return list
}

var quantity = regexp.MustCompile(`^ *[+-]?(\d+\.?\d*|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d+)? *$`)

// decodeScalar returns a node's value or, if it is not of the type, what is wanted.
func decodeScalar(node *yaml.Node, t schema.Type) (value any, want string) {
	value = scalar(node)
	text, isText := value.(string)
	_, isBool := value.(bool)
	_, isFraction := value.(float64)
	whole, isWhole := value.(int64)
	switch t {
	case schema.Bool:
		return value, unless(isBool, "true or false")
	case schema.Int64:
		return value, unless(isWhole, "a whole number")
	case schema.Int32:
		if isWhole {
			return value, unless(whole == int64(int32(whole)), "a whole number of 32 bits")
		}
		return value, "a whole number"
	case schema.IntOrString:
		return value, unless(isWhole || isText, "a whole number or a string")
	case schema.Quantity:
		return value, unless(isWhole || isFraction || quantity.MatchString(text), "a quantity such as 500m or 2Gi")
	default:
		// Unquoted text with a colon and a space in it reads as a mapping.
		if value == nil && (node.Kind != yaml.MappingNode || node.Style == yaml.FlowStyle) {
			return nil, "a string"
		}
		return value, unless(isText, "a string in quotes")
	}
}

func unless(ok bool, want string) string {
	if ok {
		return ""
	}
	return want
}

// booleans are those of YAML 1.1, which kubectl follows.
var booleans = map[string]bool{
	"true": true, "True": true, "TRUE": true, "false": false, "False": false, "FALSE": false,
	"yes": true, "Yes": true, "YES": true, "no": false, "No": false, "NO": false,
	"on": true, "On": true, "ON": true, "off": false, "Off": false, "OFF": false,
	"y": true, "Y": true, "n": false, "N": false,
}

// scalar returns a string, bool, int64 or finite float64, or else nil.
func scalar(node *yaml.Node) any {
	if node.Kind != yaml.ScalarNode {
		return nil
	}
	tag := node.ShortTag()
	if b, ok := booleans[node.Value]; ok && (node.Style == 0 || tag == "!!bool") {
		return b
	}
	var whole int64
	var number float64
	switch {
	case tag == "!!str", tag == "!!timestamp", tag == "!!merge":
		return node.Value
	case tag == "!!int" && node.Decode(&whole) == nil:
		return whole
	case tag == "!!null", node.Decode(&number) != nil, math.IsNaN(number), math.IsInf(number, 0):
		return nil
	case number == math.Trunc(number) && math.Abs(number) < math.MaxInt64:
		return int64(number)
	default:
		return number
	}
}

// readsAsWritten reports whether kubectl leaves a key as it is. It reads one that has no
// quotes as any other value, and prints that, so that on becomes "true" and 010 "8".
func readsAsWritten(key *yaml.Node) bool {
	value := scalar(key)
	if fraction, ok := value.(float64); ok {
		value = float32(fraction)
	}
	return fmt.Sprint(value) == key.Value
}

func describe(node *yaml.Node) string {
	switch scalar(node).(type) {
	case string:
		return fmt.Sprintf("the string %.60q", node.Value)
	case bool:
		return "the boolean " + node.Value
	case int64, float64:
		return fmt.Sprintf("the number %.60s", node.Value)
	}
	switch {
	case node.Kind == yaml.MappingNode:
		return "a mapping"
	case node.Kind == yaml.SequenceNode:
		return "a list"
	case isNull(node):
		return "empty"
	default:
		return fmt.Sprintf("%.20s %.60s", node.ShortTag(), node.Value)
	}
}
