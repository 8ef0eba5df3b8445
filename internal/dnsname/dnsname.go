// Package dnsname checks names against the two forms of RFC 1123 that Kubernetes uses.
//
// An error states the rule that was broken and leaves it to the caller to say whose name it was.
package dnsname

import "errors"

const (
	maxLabel     = 63
	maxSubdomain = 253
)

// Label checks a name of 1 to 63 lower-case letters, digits and inner hyphens.
func Label(name string) error {
	switch {
	case name == "":
		return errors.New("must not be empty")
	case len(name) > maxLabel:
		return errors.New("must be at most 63 characters")
	case !wellFormed(name, false):
		return errors.New("must hold only lower-case letters, digits and '-', with a letter or digit at each end")
	}
	return nil
}

// Subdomain checks a name of 1 to 253 characters, made of labels joined by dots.
// As in Kubernetes, only the whole name has a length limit.
func Subdomain(name string) error {
	switch {
	case name == "":
		return errors.New("must not be empty")
	case len(name) > maxSubdomain:
		return errors.New("must be at most 253 characters")
	case !wellFormed(name, true):
		return errors.New("must hold only lower-case letters, digits, '-' and '.', " +
			"with a letter or digit at each end and on both sides of a '.'")
	}
	return nil
}

func wellFormed(name string, dots bool) bool {
	previous := byte('.')
	for i := range len(name) {
		c := name[i]
		switch {
		case 'a' <= c && c <= 'z', '0' <= c && c <= '9':
		case c == '-' && previous != '.':
		case c == '.' && dots && previous != '.' && previous != '-':
		default:
			return false
		}
		previous = c
	}
	return previous != '.' && previous != '-'
}
