package conformance

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/jobplan/jobplan/selector"
)

var selectorFeatures = []string{"accept", "refuse", "match", "no match"}

func TestSelectorText(t *testing.T) {
	features := append([]string{"=", "==", "!=", "in", "notin", "exists", "!", "gt", "lt"}, selectorFeatures...)
	suite{share: 10_000, all: 100_000, features: features}.run(t, func(seed uint64) finding {
		d := diceFor(seed, "text")
		text := drawSelectorText(d)
		theirs, theirErr := labels.Parse(text)
		ours, ourErr := selector.Parse(text)
		return judgeSelectors(d, fmt.Sprintf("%q", text), theirs, theirErr, ours, ourErr)
	})
}

func TestSelectorSpecs(t *testing.T) {
	features := append([]string{"=", "in", "notin", "exists", "!"}, selectorFeatures...)
	suite{share: 10_000, all: 100_000, features: features}.run(t, func(seed uint64) finding {
		d := diceFor(seed, "spec")
		object := drawLabelSelector(d, 5)
		var spec selector.Spec
		check(json.Unmarshal([]byte(asJSON(object)), &spec))
		theirs, theirErr := metav1.LabelSelectorAsSelector(&object)
		ours, ourErr := spec.Compile()
		return judgeSelectors(d, asJSON(object), theirs, theirErr, ours, ourErr)
	})
}

// judgeSelectors compares the verdicts, and what the selectors match. So it does for apimachinery's
// reading of jobplan's text.
func judgeSelectors(d dice, input string, theirs labels.Selector, theirErr error, ours selector.Selector, ourErr error) finding {
	found := finding{features: map[string]bool{}}
	mismatch := func(symptom, format string, args ...any) finding {
		return finding{symptom: symptom, mismatch: input + ": " + fmt.Sprintf(format, args...)}
	}
	if (theirErr == nil) != (ourErr == nil) {
		return mismatch(fmt.Sprint("refused by upstream: ", theirErr != nil), "upstream: %v; jobplan: %v", theirErr, ourErr)
	}
	if theirErr != nil {
		return finding{features: map[string]bool{"refuse": true}, beats: 1}
	}
	reread, err := labels.Parse(ours.String())
	if err != nil {
		return mismatch("String", "%q: %v", ours, err)
	}
	found.features["accept"] = true
	requirements, _ := theirs.Requirements()
	for _, r := range requirements {
		found.features[string(r.Operator())] = true
	}
	for range 20 {
		set := drawLabels(d, 6, 0)
		want := theirs.Matches(set)
		if ours.Matches(set) != want || reread.Matches(set) != want {
			return mismatch("Matches", "upstream says %t of %v; jobplan reads it as %q", want, set, ours)
		}
		found.features[map[bool]string{true: "match", false: "no match"}[want]] = true
		found.beats++
	}
	return found
}

// drawKey returns a label's key, which in that percentage of cases is odd or invalid.
func drawKey(d dice, odd int) string {
	if d.percent(odd) {
		return pick(d, "", "-a", "a-", "/a", "a/", "a/b/c", "A.io/a", "a..io/a", "é", "a b", "a_.-b", "in", "notin",
			strings.Repeat("k", d.between(63, 64)), strings.Repeat("d", d.between(253, 254))+"/k")
	}
	return pick(d, "app", "tier", "a.io/size")
}

func drawValue(d dice, odd int) string {
	if d.percent(odd) {
		return pick(d, "-1", "+1", "a-", "a/b", "é", "a b", "A_.-b", "in", "notin", "9223372036854775808", strings.Repeat("v", d.between(63, 64)))
	}
	return pick(d, "", "work", "web", "1", "2", "02", "10")
}

func drawLabels(d dice, most, odd int) labels.Set {
	set := labels.Set{}
	for range d.IntN(most + 1) {
		set[drawKey(d, odd)] = drawValue(d, odd)
	}
	return set
}

func drawLabelSelector(d dice, odd int) metav1.LabelSelector {
	return metav1.LabelSelector{MatchLabels: drawLabels(d, 1, odd), MatchExpressions: some(d, 0, 2, func() metav1.LabelSelectorRequirement {
		r := metav1.LabelSelectorRequirement{Key: drawKey(d, odd), Operator: pick[metav1.LabelSelectorOperator](d, "In", "NotIn", "Exists", "DoesNotExist")}
		if strings.HasSuffix(string(r.Operator), "In") != d.percent(odd) {
			r.Values = some(d, 1, 3, func() string { return drawValue(d, odd) })
		}
		if d.percent(odd) {
			r.Operator = pick[metav1.LabelSelectorOperator](d, "", "in", "Gt", "=")
		}
		return r
	})}
}

// drawSelectorText writes a selector, and in half of the cases adds, drops or replaces some tokens.
func drawSelectorText(d dice) string {
	var tokens []string
	for i := range d.IntN(4) {
		if i > 0 {
			tokens = append(tokens, ",")
		}
		switch key, op := drawKey(d, 5), pick(d, "", "!", "=", "==", "!=", "<", ">", " in ", " notin "); op {
		case "", "!":
			tokens = append(tokens, op, key)
		case " in ", " notin ":
			tokens = append(tokens, key, op, "(", strings.Join(some(d, 0, 4, func() string { return drawValue(d, 5) }), ","), ")")
		default:
			tokens = append(tokens, key, op, drawValue(d, 5))
		}
	}
	for n := pick(d, 0, 0, 0, 1, 1, 3); n > 0 && len(tokens) > 0; n-- {
		i := d.IntN(len(tokens))
		tokens[i] = pick(d, "", tokens[i]) + pick(d, "", ",", "(", ")", "!", "=", "<", ">", " in ", "notin", " ", "\t", "\n", "x", "&", "\x00")
	}
	return strings.Join(tokens, pick(d, "", "", " "))
}
