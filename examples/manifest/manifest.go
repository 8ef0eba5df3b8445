// Package manifest reads Kubernetes Jobs, CronJobs and JobSets from YAML or JSON, as
// kubectl does with strict validation, and turns them into specs for jobctl, cronctl
// and jobset.
//
// It takes several documents, Lists, CronJobs of batch/v1beta1 and of
// jobplan.example.com/v1, generateName and the output of kubectl get. Other
// kinds are skipped with a note. Every fault is reported with its file, line,
// object and field.
package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// MaxBytes is the size of the largest file that is read.
const MaxBytes = 16 << 20

// Set is what some files hold.
type Set struct {
	// Objects are the Jobs, CronJobs and JobSets, in order. There is at least one.
	Objects []Object
	// Notes say what was skipped. They hold no control characters.
	Notes []string
}

// Load reads files, of which "-" is stdin. The error joins an [*Error] for each
// fault, and the Set is then empty.
func Load(stdin io.Reader, paths ...string) (Set, error) {
	r := newReader()
	for _, path := range paths {
		if path == "-" {
			r.read("standard input", stdin)
		} else {
			r.open(path)
		}
	}
	return r.result()
}

// Parse is Load for one file that is in memory.
func Parse(file string, data []byte) (Set, error) {
	r := newReader()
	r.read(file, bytes.NewReader(data))
	return r.result()
}

// reader gathers the objects and faults of several files.
type reader struct {
	set       Set
	faults    []error
	files     []string
	skipped   string              // the last object of another kind
	places    map[identity]string // where each object was first seen
	generated map[string]int      // how many names each generateName has given

	// at is the file and the object that are being read.
	at Error
	typeMeta
	values int // in that object so far
	budget budget
}

type identity struct{ kind, namespace, name string }

func newReader() *reader {
	return &reader{places: map[identity]string{}, generated: map[string]int{}}
}

func (r *reader) open(path string) {
	file, err := os.Open(path)
	if err != nil {
		r.at = Error{File: path}
		r.unreadable(err)
		return
	}
	defer file.Close()
	r.read(path, file)
}

func (r *reader) read(file string, from io.Reader) {
	r.files, r.at, r.budget = append(r.files, file), Error{File: file}, budget{}
	data, err := io.ReadAll(io.LimitReader(from, MaxBytes+1))
	if err != nil {
		r.unreadable(err)
		return
	}
	if len(data) > MaxBytes {
		r.fault(0, "", "is larger than %d MiB", MaxBytes>>20)
		return
	}
	for document, fault := range documents(data, &r.budget) {
		r.at = Error{File: file}
		if fault != nil {
			r.fault(fault.Line, "", "%s", fault.Detail)
		} else if !isNull(document) {
			r.resource(document, typeMeta{})
		}
		if r.full() {
			return
		}
	}
}

func (r *reader) unreadable(err error) {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	r.fault(0, "", "cannot be read: %v", err)
}

type typeMeta struct{ apiVersion, kind string }

// resource reads a document, or an item of a list. The items of a JobList need
// not say what they are, so implied does.
func (r *reader) resource(node *yaml.Node, implied typeMeta) {
	r.at.Object = ""
	if node.Kind == yaml.SequenceNode {
		r.items(node, typeMeta{})
		return
	}
	if node.Kind != yaml.MappingNode {
		r.fault(node.Line, "", "is not a Kubernetes object, but %s", describe(node))
		return
	}
	is := typeMeta{text(node, "apiVersion", implied.apiVersion), text(node, "kind", implied.kind)}
	metadata := child(node, "metadata")
	r.at.Object = title(is.kind, text(metadata, "name", text(metadata, "generateName", "")))

	group, _, _ := strings.Cut(is.apiVersion, "/")
	// Other projects have a kind Job too, in groups of their own.
	builtIn := !strings.Contains(group, ".") || slices.Contains([]string{"batch.k8s.io", "batch.kubernetes.io", "batch.v1"}, group)
	ours := is.kind == KindJob || is.kind == KindCronJob
	switch {
	case is.kind == "":
		r.entries(node, "")
		r.fault(node.Line, "kind", "is required%s", strayKey(node, "kind"))
	case is.apiVersion == "":
		r.fault(node.Line, "apiVersion", "is required%s", strayKey(node, "apiVersion"))
	case strings.HasSuffix(is.kind, "List") && (builtIn || child(node, "items") != nil):
		r.list(node, typeMeta{is.apiVersion, strings.TrimSuffix(is.kind, "List")})
	case ours && is.apiVersion == "batch/v1", is == typeMeta{"batch/v1beta1", KindCronJob}:
		r.object(node, typeMeta{"batch/v1", is.kind})
	case is == typeMeta{ownAPIVersion, KindCronJob}, is == typeMeta{jobSetAPIVersion, KindJobSet}:
		r.object(node, is)
	case is.kind == KindJobSet && (builtIn || group == jobSetGroup):
		r.fault(lineOf(node, "apiVersion"), "apiVersion", "must be %s, not %.80q", jobSetAPIVersion, is.apiVersion)
	case group == jobSetGroup:
		r.fault(lineOf(node, "kind"), "kind", "must be JobSet, not %.80q", is.kind)
	case ours && builtIn:
		r.fault(lineOf(node, "apiVersion"), "apiVersion", "must be batch/v1, not %.80q", is.apiVersion)
	case group == "batch", builtIn && (strings.EqualFold(is.kind, KindJob) || strings.EqualFold(is.kind, KindCronJob)):
		r.fault(lineOf(node, "kind"), "kind", "must be Job or CronJob, not %.80q", is.kind)
	default:
		r.entries(node, "") // a missing "---" shows as duplicate keys, and may hide a Job
		r.skipped = fmt.Sprintf("%s (%.80s)", r.at.Object, is.apiVersion)
		note := Error{File: r.at.File, Line: node.Line, Detail: "skipped " + r.skipped}
		r.set.Notes = append(r.set.Notes, note.Error())
	}
}

func (r *reader) list(node *yaml.Node, implied typeMeta) {
	var items *yaml.Node
	for _, e := range r.entries(node, "") {
		switch e.key.Value {
		case "apiVersion", "kind", "metadata":
		case "items":
			items = e.value
		default:
			r.fault(e.key.Line, e.key.Value, "unknown field: a List has items")
		}
	}
	if implied.kind == "" {
		implied.apiVersion = ""
	}
	switch {
	case isNull(items):
	case items.Kind == yaml.SequenceNode:
		r.items(items, implied)
	default:
		r.fault(items.Line, "items", "must be a list, not %s", describe(items))
	}
}

func (r *reader) items(list *yaml.Node, implied typeMeta) {
	for _, item := range list.Content {
		if !r.full() {
			r.resource(resolve(item), implied)
		}
	}
}

func (r *reader) result() (Set, error) {
	if len(r.faults) == 0 && len(r.set.Objects) == 0 {
		r.at = Error{File: strings.Join(r.files, ", ")}
		switch others := len(r.set.Notes); others {
		case 0:
			r.fault(0, "", "no Job, CronJob or JobSet found")
		case 1:
			r.fault(0, "", "no Job, CronJob or JobSet found, only %s", r.skipped)
		default:
			r.fault(0, "", "no Job, CronJob or JobSet found, only %d other objects such as %s", others, r.skipped)
		}
	}
	if len(r.faults) > 0 {
		return Set{}, errors.Join(r.faults...)
	}
	return r.set, nil
}
