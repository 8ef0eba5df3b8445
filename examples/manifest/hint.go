package manifest

import (
	"bytes"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/jobplan/jobplan/examples/manifest/internal/schema"
)

// homes are where a misplaced field is likely to belong.
var homes = []struct {
	t    schema.Type
	name string
}{
	{"JobSpec", "the Job's spec"},
	{"CronJobSpec", "a CronJob's spec"},
	{"PodSpec", "the Pod's spec (template.spec)"},
	{"Container", "a container"},
	{"ObjectMeta", "metadata"},
}

// hint guesses what was meant by a field that a struct does not have.
func hint(in schema.Type, name string) string {
	if name == "extensions" {
		return ": extensions go in the annotation " + ExtensionsAnnotation
	}
	for _, home := range homes {
		if _, ok := home.t.Fields()[name]; ok {
			return ": it belongs in " + home.name
		}
	}
	for _, field := range slices.Sorted(maps.Keys(in.Fields())) {
		if resembles(name, field) {
			return ": did you mean " + field + "?"
		}
	}
	return ""
}

// strayKey points at a key of a mapping that may have been meant for a missing one.
func strayKey(node *yaml.Node, missing string) (note string) {
	pairs(node, func(_ *yaml.Node, e entry) {
		if e.key.Value != missing && resembles(e.key.Value, missing) {
			note = fmt.Sprintf(": is %+q meant for it?", e.key.Value)
		}
	})
	return note
}

// resembles reports whether two names differ in case, and in one short stretch.
func resembles(a, b string) bool {
	a, b = strings.ToLower(a), strings.ToLower(b)
	same := 0
	for ; a != "" && b != "" && a[0] == b[0]; same++ {
		a, b = a[1:], b[1:]
	}
	for ; a != "" && b != "" && a[len(a)-1] == b[len(b)-1]; same++ {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return max(len(a), len(b)) <= min(3, same)
}

var yamlMessage = regexp.MustCompile(`^yaml: (?:line (\d+): )?(.*)`)

// slips are the usual causes of a syntax error, which the parser's words do not reveal.
var slips = []struct {
	pattern *regexp.Regexp
	cause   string
}{
	{regexp.MustCompile(`^ *schedule: +(\*\W|@)`), "a schedule that begins with * or @ needs quotes"},
	{regexp.MustCompile(`^ *\t`), "indent with spaces, not tabs"},
	{regexp.MustCompile(`(^ *|[:-])\x{a0}`), "there is a no-break space in place of a space"},
	{regexp.MustCompile("^```"), "remove the Markdown fence"},
	{regexp.MustCompile(`^\s*//`), "comments begin with #, and JSON has none"},
	{regexp.MustCompile(`\{\{`), "fill in the template first"},
}

func syntaxError(err error, text []byte) *Error {
	if strings.Contains(err.Error(), "exceeded max depth") { // the parser's own, far higher limit
		err = errTooDeep
	}
	parts := yamlMessage.FindStringSubmatch(err.Error())
	if parts == nil {
		return &Error{Detail: err.Error()}
	}
	blamed, _ := strconv.Atoi(parts[1])
	number := 0
	for line := range bytes.Lines(text) {
		// The parser may blame the line before or after the slip.
		if number++; number < blamed-1 || number > blamed+1 {
			continue
		}
		for _, slip := range slips {
			if slip.pattern.Match(line) {
				return &Error{Line: number, Detail: fmt.Sprintf("is not valid YAML: %.200s (%s)", parts[2], slip.cause)}
			}
		}
	}
	return &Error{Line: blamed, Detail: fmt.Sprintf("is not valid YAML: %.200s", parts[2])}
}
