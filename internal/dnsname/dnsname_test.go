package dnsname_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jobplan/jobplan/internal/dnsname"
)

func TestNames(t *testing.T) {
	const shape = "lower-case"
	for _, c := range []struct{ name, labelFault, subdomainFault string }{
		{"a", "", ""},
		{"0-z--9", "", ""},
		{"a-b.c", shape, ""},
		{strings.Repeat("a", 63), "", ""},
		{strings.Repeat("a", 64), "63", ""},
		{strings.Repeat("a", 253), "63", ""},
		{strings.Repeat("a", 254), "63", "253"},
		{"", "empty", "empty"},
	} {
		checkFault(t, dnsname.Label(c.name), c.labelFault, c.name)
		checkFault(t, dnsname.Subdomain(c.name), c.subdomainFault, c.name)
	}
	for _, name := range []string{"A", "a_b", "é", "a\n", "-a", "a-", ".a", "a.", "a..b", "a-.b", "a.-b"} {
		checkFault(t, dnsname.Label(name), shape, name)
		checkFault(t, dnsname.Subdomain(name), shape, name)
	}
}

func checkFault(t *testing.T, err error, want, name string) {
	t.Helper()
	if want == "" {
		assert.NoError(t, err, name)
		return
	}
	assert.ErrorContains(t, err, want, name)
}
