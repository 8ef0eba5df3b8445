// Package docs_test keeps the manual true to the code.
package docs_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// eachPage runs a check on the README and on each page of the manual.
func eachPage(t *testing.T, check func(t *testing.T, path, text string)) {
	pages, err := filepath.Glob("*.md")
	require.NoError(t, err)
	for _, page := range append(pages, "../README.md") {
		t.Run(filepath.Base(page), func(t *testing.T) { check(t, page, read(t, page)) })
	}
}

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

var (
	goBlock     = regexp.MustCompile("(?s)(?:<!-- from (\\S+) -->\n+)?```go\n(.*?)```")
	indentation = regexp.MustCompile(`(?m)^[ \t]+`)
	link        = regexp.MustCompile(`\]\(([^)#:]+)(#[^)]*)?\)`)
)

func TestCodeInTheDocsComesFromFilesThatAreCompiled(t *testing.T) {
	eachPage(t, func(t *testing.T, _, text string) {
		for _, block := range goBlock.FindAllStringSubmatch(text, -1) {
			source, code := block[1], block[2]
			require.Equal(t, ".go", filepath.Ext(source), "no <!-- from FILE --> before:\n%s", code)
			file := indentation.ReplaceAllString(read(t, filepath.Join("..", source)), "")
			found := strings.Contains(file, indentation.ReplaceAllString(code, "")) // assert.Contains would print the file
			assert.True(t, found, "%s does not have:\n%s", source, code)
		}
	})
}

func TestLinksLeadSomewhere(t *testing.T) {
	eachPage(t, func(t *testing.T, path, text string) {
		for _, match := range link.FindAllStringSubmatch(goBlock.ReplaceAllString(text, ""), -1) {
			_, err := os.Stat(filepath.Join(filepath.Dir(path), match[1]))
			assert.NoError(t, err)
		}
	})
}
