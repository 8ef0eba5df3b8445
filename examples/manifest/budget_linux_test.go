//go:build !race

package manifest_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/examples/manifest"
)

// Each case runs the test binary again, to see the most memory that it takes.
func TestAnyFileIsReadOrRefusedInUnder1GiB(t *testing.T) {
	const (
		tooMany = "f.yaml: has too many values or comments to be read in 1 GiB of memory: split it into several files"
		child   = "MANIFEST_TEST_CHILD"
	)
	fill := func(item string) string { return strings.Repeat(item, (manifest.MaxBytes-1000)/len(item)) }
	numbered := func(n int, format string) string {
		var text []byte
		for i := range n {
			text = fmt.Appendf(text, format, i)
		}
		return string(text)
	}
	jobs := func(n int, end string) string { return numbered(n, "---\n"+edit(job, "name: pi", "name: pi-%d")+end) }
	for name, c := range map[string]struct {
		text func() string
		read bool
	}{
		"args":      {text: func() string { return job + "        args: [" + fill("a,") + "]" }},
		"many args": {text: func() string { return jobs(4, "        args: ["+strings.Repeat("a,", 190_000)+"]\n") }, read: true},
		"escapes":   {text: func() string { return job + "        args: ['" + fill("<") + "']" }},
		"tags": {text: func() string {
			return "%TAG ! " + strings.Repeat("a", 1<<20) + "\n---\n[" + strings.Repeat("!a b,", 1500) + "]"
		}},
		"JSON":      {text: func() string { return "[" + fill("1,") + "1]" }},
		"keys":      {text: func() string { return "{" + fill("a,") + "}" }},
		"comments":  {text: func() string { return job + fill("#\n\n #\n") + "a: b" }},
		"anchors":   {text: func() string { return numbered(1600, "---\n"+service+"x: &a%d {"+strings.Repeat("a,", 5000)+"}\n") }},
		"many Jobs": {text: func() string { return jobs(1000, "        env: ["+strings.Repeat("{name: a},", 1000)+"]\n") }},
	} {
		t.Run(name, func(t *testing.T) {
			if os.Getenv(child) == "" {
				t.Parallel()
				cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run", "^"+t.Name()+"$")
				cmd.Env = []string{child + "=1"}
				out, err := cmd.CombinedOutput()
				require.NoError(t, err, "%s", out)
				assert.Less(t, int(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss), 1<<20, "KiB")
			} else if _, err := manifest.Parse("f.yaml", []byte(c.text())); c.read {
				require.NoError(t, err)
			} else {
				require.EqualError(t, err, tooMany)
			}
		})
	}
}
