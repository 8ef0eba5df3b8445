package manifest

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"
)

var (
	yamlMessage = regexp.MustCompile(`^yaml: (?:line (\d+): )?(.*)`)
	jsonStart   = regexp.MustCompile(`^[\s\[]*\{\s*"`)
	// misindented are the parser's complaints that point at the start of a block, which
	// may be far above the fault.
	misindented = regexp.MustCompile(`^did not find expected (key|'-' indicator)$`)
)

// slips are the usual causes of a syntax error, which the parser's words do not reveal.
var slips = []struct {
	pattern *regexp.Regexp
	cause   string
}{
	{regexp.MustCompile(`^ *schedule: +(\*\W|@)`), "a schedule that begins with * or @ needs quotes"},
	{regexp.MustCompile(`^ *(-|\w+:) +(\*[^\w-]|[@%])`), "a value that begins with *, @ or % needs quotes"},
	{regexp.MustCompile(`^ *\t`), "indent with spaces, not tabs"},
	{regexp.MustCompile(`(^ *|[:-])\x{a0}`), "there is a no-break space in place of a space"},
	{regexp.MustCompile("^```"), "remove the Markdown fence"},
	{regexp.MustCompile(`^\s*//`), "comments begin with #, and JSON has none"},
	{regexp.MustCompile(`\{\{`), "fill in the template first"},
	{regexp.MustCompile(`^ *[a-z][A-Za-z]*:[\w"']\S*\s*$`), "put a space after the colon"},
}

// syntaxError words an error of the YAML parser, unless the text was meant as JSON.
func syntaxError(err error, notJSON *Error, text []byte) *Error {
	if strings.Contains(err.Error(), "exceeded max depth") { // the parser's own, far higher limit
		err = errTooDeep
	}
	parts := yamlMessage.FindStringSubmatch(err.Error())
	if parts == nil {
		return &Error{Detail: err.Error()}
	}
	if jsonStart.Match(text) && !bytes.Contains(text, []byte("\n---")) {
		return notJSON
	}
	fault := &Error{Detail: fmt.Sprintf("is not valid YAML: %.200s", parts[2])}
	fault.Line, _ = strconv.Atoi(parts[1])
	cause := ""
	if misindented.MatchString(parts[2]) {
		fault.Line, cause = firstLineWith(err, text, fault.Line), "check the indentation and the quotes"
	}
	if line, slip := slipNear(fault.Line, text); slip != "" {
		fault.Line, cause = line, slip
	}
	if cause != "" {
		fault.Detail += " (" + cause + ")"
	}
	return fault
}

// slipNear looks at the lines beside the blamed one too, since the parser may be off by one.
func slipNear(blamed int, text []byte) (number int, cause string) {
	for line := range bytes.Lines(text) {
		number++
		if number < blamed-1 || number > blamed+1 {
			continue
		}
		for _, slip := range slips {
			if slip.pattern.Match(line) {
				return number, slip.cause
			}
		}
	}
	return 0, ""
}

// firstLineWith finds how many lines of text it takes to bring about an error. That
// costs some twenty parses, so a large file keeps the line that the parser blamed.
func firstLineWith(fault error, text []byte, blamed int) int {
	const largest = 256 << 10
	if len(text) > largest {
		return blamed
	}
	lines := slices.Collect(bytes.Lines(text))
	return 1 + sort.Search(len(lines)-1, func(last int) bool {
		next := yamlDocuments(slices.Concat(lines[:last+1]...), new(budget))
		for {
			if _, err := next(); err != nil {
				return err.Error() == fault.Error()
			}
		}
	})
}
