// Package printable keeps users' text from passing for more than text in a log or a terminal.
package printable

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// Text returns text as it is, or quoted if it holds anything that does not print as itself.
func Text(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) || r == utf8.RuneError }) {
		return strconv.Quote(text)
	}
	return text
}
