package selector_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/jobplan/jobplan/internal/seeded"
	"github.com/jobplan/jobplan/selector"
)

func TestMain(m *testing.M) { seeded.Main(m, 500) }

// selectors draws up to four terms of every kind, with bounds from 0 to 3.
func selectors(keys, values []string) *rapid.Generator[selector.Selector] {
	value := rapid.SampledFrom(values)
	term := rapid.Custom(func(t *rapid.T) string {
		key := rapid.SampledFrom(keys).Draw(t, "key")
		switch op := rapid.SampledFrom([]string{" in ", "=", " notin ", "!=", ">", "<", "==", "", "!"}).Draw(t, "op"); op {
		case "", "!":
			return op + key
		case ">", "<":
			return key + op + rapid.SampledFrom([]string{"0", "1", "2", "3"}).Draw(t, "bound")
		case " in ", " notin ":
			return key + op + "(" + strings.Join(rapid.SliceOfN(value, 1, 12).Draw(t, "values"), ",") + ")"
		default:
			return key + op + value.Draw(t, "value")
		}
	})
	return rapid.Map(rapid.SliceOfN(term, 0, 4), func(terms []string) selector.Selector {
		return selector.MustParse(strings.Join(terms, ","))
	})
}

// everyLabelSet returns each way to give the keys one of the values, or none.
func everyLabelSet(keys, values []string) []labels {
	sets := []labels{{}}
	for _, key := range keys {
		for _, without := range sets {
			for _, value := range values {
				with := maps.Clone(without)
				with[key] = value
				sets = append(sets, with)
			}
		}
	}
	return sets
}

func TestOverlapAgreesWithBruteForce(t *testing.T) {
	keys, named := []string{"a", "b"}, []string{"0", "1", "2", "02", "3", "x", ""}
	// To these selectors, any other valid value is the same as one of the added ones.
	sets := everyLabelSet(keys, append([]string{"y", "000", "001", "002", "003", "004"}, named...))
	rapid.Check(t, func(t *rapid.T) {
		a, b := selectors(keys, named).Draw(t, "a"), selectors(keys, named).Draw(t, "b")
		both := func(l labels) bool { return a.Matches(l) && b.Matches(l) }

		witness, ok := selector.Overlap(a, b)
		require.Equal(t, slices.ContainsFunc(sets, both), ok)
		require.Equal(t, ok, both(witness))
		for key, value := range witness {
			require.NoError(t, selector.ValidateValue(value))
			smaller := maps.Clone(witness)
			delete(smaller, key)
			require.False(t, both(smaller), "the witness does not need %q", key)
		}
	})
}

func TestOverlapAtTheEdgesOfNumbers(t *testing.T) {
	var fives []string
	for zeros := range 63 {
		fives = append(fives, strings.Repeat("0", zeros)+"5")
	}
	allBut := func(values []string) string { return "n notin (" + strings.Join(values, ",") + ")" }
	for _, c := range []struct {
		a, b string
		want labels
	}{
		{"n>4,n<6", "n!=5", labels{"n": "05"}},
		{"n>4,n<6", allBut(fives[:62]), labels{"n": fives[62]}},
		{"n>4,n<6", allBut(fives), nil},
		{"n>9", "n!=10", labels{"n": "11"}},
		{"n>9223372036854775806", "n!=9223372036854775807", labels{"n": "09223372036854775807"}},
		{"n>9223372036854775807", "", nil},
		{"n>1", "n=9223372036854775808", nil},
		{"n<0", "", nil},
	} {
		witness, ok := selector.Overlap(selector.MustParse(c.a), selector.MustParse(c.b))
		assert.Equal(t, c.want, witness, "%s and %s", c.a, c.b)
		assert.Equal(t, c.want != nil, ok)
	}
}

func TestOverlapWitnessStaysValidWhenShortNumbersAreUsedUp(t *testing.T) {
	text := "n>8,n<11"
	for zeros := range 62 {
		text += ",n!=" + strings.Repeat("0", zeros) + "9,n!=" + strings.Repeat("0", zeros) + "10"
	}
	last := strings.Repeat("0", 62) + "9"
	witness, _ := selector.Overlap(selector.MustParse(text), selector.Selector{})
	assert.Equal(t, labels{"n": last}, witness)
	_, ok := selector.Overlap(selector.MustParse(text), selector.MustParse("n!="+last))
	assert.False(t, ok)
}
