package selector_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/selector"
)

type labels = map[string]string

var printed = map[string]string{
	"":                         "",
	" \t\r\n":                  "",
	"b = 1, a == 2 ,c!=3":      "a==2,b=1,c!=3",
	"! b,a":                    "a,!b",
	"example.com/A_b.c=x-Y":    "example.com/A_b.c=x-Y",
	"a in(z,x , y,x),b=c":      "a in (x,y,z),b=c",
	"a notin (x)":              "a notin (x)",
	"a=,b!=":                   "a=,b!=",
	"a in ()":                  "a in ()",
	"a in (,,)":                "a in ()",
	"a in (x,)":                "a in (,x)",
	"a in (x,,y)":              "a in (,x,y)",
	"in in (in,notin),notin":   "in in (in,notin),notin",
	"a > 007,a<9":              "a>007,a<9",
	"a<9223372036854775807":    "a<9223372036854775807",
	"a\x00=\x00b \x00 ignored": "a=b",
}

var refused = map[string]string{
	",":                     `offset 0: expected a label key, found ","`,
	"a,":                    `offset 2: expected a label key, found the end`,
	"!!a":                   `offset 1: expected a label key, found "!"`,
	"!a=b":                  `offset 2: expected ',' or the end, found "="`,
	"a b":                   `offset 2: expected =, ==, !=, in, notin, >, <, ',' or the end, found "b"`,
	"a In (x)":              `found "In"`,
	"a===b":                 `offset 3: expected ',' or the end, found "="`,
	"a=b c":                 `offset 4: expected ',' or the end, found "c"`,
	"a in x":                `offset 5: expected '(', found "x"`,
	"a in (x":               `offset 7: expected ',' or ')', found the end`,
	"a in (x y)":            `offset 8: expected ',' or ')', found "y"`,
	"a in (x,-)":            `offset 8: label value "-" must begin and end`,
	"a>":                    `offset 2: expected a whole number`,
	"a>=1":                  `offset 2: expected a whole number`,
	"a>-1":                  `offset 2: expected a whole number`,
	"a>9223372036854775808": `offset 2: expected a whole number`,
	"a=b,c/=d":              `offset 4: label key "c/": the part after '/' must not be empty`,
	"a=\x1b[0m":             `label value "\x1b[0m"`,
}

func TestParsePrintsCanonically(t *testing.T) {
	for text, want := range printed {
		s, err := selector.Parse(text)
		require.NoError(t, err)
		assert.Equal(t, want, s.String())
	}
}

func TestParseNamesTheFault(t *testing.T) {
	for text, want := range refused {
		s, err := selector.Parse(text)
		require.ErrorContains(t, err, want)
		_, matchesSomething := selector.Overlap(s, s)
		assert.False(t, matchesSomething, text)
		assert.Panics(t, func() { selector.MustParse(text) })
	}
}

func TestErrorsStayShort(t *testing.T) {
	_, err := selector.Parse(strings.Repeat("a", 1<<20))
	require.ErrorContains(t, err, "at most 63 characters")
	assert.Less(t, len(err.Error()), 400)
}

func TestMatches(t *testing.T) {
	pod := labels{"app": "web", "empty": "", "n": "05", "negative": "-1"}
	for _, text := range []string{
		"", "app", "!other", "app=web", "app==web", "app!=db", "other!=web", "other!=", "empty=", "empty in ()",
		"app in (db,web)", "app in (a,b,c,d,e,f,g,h,web,x)", "app notin (db)", "other notin (web)",
		"n>4", "n<6", "negative<0", "app=web,n>4,!other",
	} {
		assert.True(t, selector.MustParse(text).Matches(pod), text)
	}
	for _, text := range []string{
		"other", "!app", "!empty", "app=db", "app=Web", "app!=web", "other=", "other in ()", "n=5",
		"app in (db)", "app in (a,b,c,d,e,f,g,h,x)", "app notin (db,web)",
		"n>5", "n<5", "app<1", "other<1", "app=web,n>5",
	} {
		assert.False(t, selector.MustParse(text).Matches(pod), text)
	}
	assert.True(t, selector.Selector{}.Matches(nil))
}

func TestAllocations(t *testing.T) {
	const text = "app=web,env in (prod,qa),n>3,!canary"
	s, pod := selector.MustParse(text), labels{"app": "web", "env": "qa", "n": "4"}
	spec := selector.Spec{MatchLabels: pod}
	var index selector.Index[int]
	for i := range 100 {
		index.Add(i, selector.MustParse(fmt.Sprintf("key%d", i)))
	}
	index.Add(0, s)

	assert.LessOrEqual(t, testing.AllocsPerRun(10, func() { selector.MustParse(text) }), 2.0)
	assert.Zero(t, testing.AllocsPerRun(10, func() { s.Matches(pod) }))
	assert.Zero(t, testing.AllocsPerRun(10, func() { spec.Faults()(func(string, error) bool { return true }) }))
	assert.Zero(t, testing.AllocsPerRun(10, func() { index.Owners(pod)(func(int) bool { return true }) }))
}

// FuzzParse checks that whatever parses survives printing, and that Overlap and Index agree
// with Matches about it.
func FuzzParse(f *testing.F) {
	for _, texts := range []map[string]string{printed, refused} {
		for text := range texts {
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		s, err := selector.Parse(text)
		if err != nil {
			return
		}
		again, err := selector.Parse(s.String())
		require.NoError(t, err)
		require.Equal(t, s.String(), again.String())

		witness, ok := selector.Overlap(s, again)
		require.Equal(t, ok, s.Matches(witness))
		var index selector.Index[string]
		index.Add(text, s)
		found := false
		for range index.Owners(witness) {
			found = true
		}
		require.Equal(t, ok, found)
	})
}

func BenchmarkParse(b *testing.B) {
	for b.Loop() {
		selector.MustParse("app=web,env in (prod,qa),!canary")
	}
}
