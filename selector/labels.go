package selector

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/jobplan/jobplan/internal/dnsname"
)

// The labels that tie a Pod to its Job. Kubernetes sets both the prefixed and the bare ones.
const (
	JobNameLabel             = "batch.kubernetes.io/job-name"
	ControllerUIDLabel       = "batch.kubernetes.io/controller-uid"
	LegacyJobNameLabel       = "job-name"
	LegacyControllerUIDLabel = "controller-uid"
)

// ForJob returns the labels for a Job's Pods and the selector that finds them. The selector
// names the UID alone, so Jobs with different UIDs never share a Pod, even under one name.
// The caller owns both results, and checks name and uid with [ValidateValue].
func ForJob(name, uid string) (labels map[string]string, spec Spec) {
	labels = map[string]string{
		JobNameLabel:             name,
		ControllerUIDLabel:       uid,
		LegacyJobNameLabel:       name,
		LegacyControllerUIDLabel: uid,
	}
	return labels, Spec{MatchLabels: map[string]string{ControllerUIDLabel: uid}}
}

// maxName is the length limit of a label value, and of a key without its prefix.
const maxName = 63

// ValidateKey checks a label key: an optional DNS subdomain and '/', then a name that is a valid
// label value and not empty.
func ValidateKey(key string) error {
	name, part := key, ""
	if prefix, rest, found := strings.Cut(key, "/"); found {
		if err := dnsname.Subdomain(prefix); err != nil {
			return fmt.Errorf("label key %s: the part before '/' %w", quote(key), err)
		}
		name, part = rest, ": the part after '/'"
	}
	if err := validateName(name); err != nil {
		return fmt.Errorf("label key %s%s %w", quote(key), part, err)
	}
	return nil
}

// ValidateValue checks a label value: at most 63 ASCII letters, digits, '-', '_' and '.', with a
// letter or digit at each end. It may be empty.
func ValidateValue(value string) error {
	if value == "" {
		return nil
	}
	if err := validateName(value); err != nil {
		return fmt.Errorf("label value %s %w", quote(value), err)
	}
	return nil
}

func validateName(name string) error {
	switch {
	case name == "":
		return errors.New("must not be empty")
	case len(name) > maxName:
		return errors.New("must be at most 63 characters")
	case !alphanumeric(name[0]) || !alphanumeric(name[len(name)-1]):
		return errors.New("must begin and end with an ASCII letter or digit")
	}
	for i := range len(name) {
		if c := name[i]; !alphanumeric(c) && c != '-' && c != '_' && c != '.' {
			return errors.New("must hold only ASCII letters, digits, '-', '_' and '.'")
		}
	}
	return nil
}

func alphanumeric(c byte) bool {
	return (c|0x20)-'a' < 26 || c-'0' < 10
}

// quote makes a user's text safe and short enough for a message.
func quote(text string) string {
	const longest = 100
	if len(text) > longest {
		return strconv.Quote(text[:longest]) + "..."
	}
	return strconv.Quote(text)
}
