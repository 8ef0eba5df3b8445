package selector

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/jobplan/jobplan/internal/optional"
)

// Spec is a selector as a manifest states it, with the JSON of a Kubernetes LabelSelector.
// All of its conditions must hold, so an empty Spec matches everything.
// +structType=atomic
type Spec struct {
	// MatchLabels lists labels that must be present with these values.
	// +optional
	MatchLabels map[string]string `json:"matchLabels,omitempty"`
	// MatchExpressions lists further conditions.
	// +optional
	// +listType=atomic
	MatchExpressions []Requirement `json:"matchExpressions,omitempty"`
}

// Requirement is a condition on one label.
type Requirement struct {
	// Key names the label.
	Key string `json:"key"`
	// Operator is In, NotIn, Exists or DoesNotExist.
	Operator Operator `json:"operator"`
	// Values has at least one entry for In and NotIn, and none otherwise.
	// +optional
	// +listType=atomic
	Values []string `json:"values,omitempty"`
}

// Operator says what a Requirement asks of its label.
type Operator string

// The operators of a [Requirement].
const (
	In           Operator = "In"           // The label has one of the values.
	NotIn        Operator = "NotIn"        // The label is missing or has none of the values.
	Exists       Operator = "Exists"       // The label is present.
	DoesNotExist Operator = "DoesNotExist" // The label is missing.
)

func (o Operator) compile() (compiled op, known bool) {
	switch o {
	case In:
		return opIn, true
	case NotIn:
		return opNotIn, true
	case Exists:
		return opExists, true
	case DoesNotExist:
		return opAbsent, true
	}
	return 0, false
}

// Faults yields everything that is wrong with the spec, each with its path below the selector as
// the Kubernetes API server names it, such as "matchLabels" or "matchExpressions[0].values[1]".
// The faults of MatchLabels come first, by key, then those of each expression in turn.
func (s Spec) Faults() iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for _, key := range faultyKeys(s.MatchLabels) {
			if err := ValidateKey(key); err != nil && !yield("matchLabels", err) {
				return
			}
			if err := ValidateValue(s.MatchLabels[key]); err != nil && !yield("matchLabels", err) {
				return
			}
		}
		for i, r := range s.MatchExpressions {
			for field, err := range r.faults {
				if !yield(fmt.Sprintf("matchExpressions[%d].%s", i, field), err) {
					return
				}
			}
		}
	}
}

// faultyKeys returns the keys of the invalid labels, sorted. Valid labels cost no allocation.
func faultyKeys(labels map[string]string) []string {
	var keys []string
	for key, value := range labels {
		if ValidateKey(key) != nil || ValidateValue(value) != nil {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

func (r Requirement) faults(yield func(field string, err error) bool) {
	if field, err := r.operatorFault(); err != nil && !yield(field, err) {
		return
	}
	if err := ValidateKey(r.Key); err != nil && !yield("key", err) {
		return
	}
	for i, value := range r.Values {
		if err := ValidateValue(value); err != nil && !yield(fmt.Sprintf("values[%d]", i), err) {
			return
		}
	}
}

func (r Requirement) operatorFault() (field string, err error) {
	compiled, known := r.Operator.compile()
	takesValues := compiled == opIn || compiled == opNotIn
	switch {
	case !known:
		return "operator", fmt.Errorf("must be In, NotIn, Exists or DoesNotExist, not %s", quote(string(r.Operator)))
	case takesValues && len(r.Values) == 0:
		return "values", fmt.Errorf("operator %s needs at least one value", r.Operator)
	case !takesValues && len(r.Values) > 0:
		return "values", fmt.Errorf("operator %s takes no values", r.Operator)
	}
	return "", nil
}

// Compile returns the spec as a Selector, which later changes to the spec do not affect.
// The error lists all of [Spec.Faults], one a line, and comes with a Selector that matches nothing.
func (s Spec) Compile() (Selector, error) {
	var faults []error
	for path, err := range s.Faults() {
		faults = append(faults, fmt.Errorf("%s: %w", path, err))
	}
	if faults != nil {
		return nothing(), errors.Join(faults...)
	}
	terms := make([]term, 0, len(s.MatchLabels)+len(s.MatchExpressions))
	values := make([]string, 0, len(s.MatchLabels))
	for key, value := range s.MatchLabels {
		values = append(values, value)
		terms = append(terms, term{key: key, op: opEquals, values: values[len(values)-1:]})
	}
	if len(s.MatchExpressions) > 0 {
		terms = newSelector(terms).terms // The map's order must not decide ties in the last sort.
	}
	for _, r := range s.MatchExpressions {
		t := term{key: r.Key, values: slices.Clone(r.Values)}
		t.op, _ = r.Operator.compile()
		slices.Sort(t.values)
		terms = append(terms, t)
	}
	return newSelector(terms), nil
}

// nothing is the Selector that accompanies an error. The zero one would hand every Pod to a
// caller who went on regardless.
func nothing() Selector {
	return Selector{[]term{{key: "invalid", op: opExists}, {key: "invalid", op: opAbsent}}}
}

// DeepCopyInto copies the spec into out, sharing no memory with it.
func (s *Spec) DeepCopyInto(out *Spec) {
	*out = Spec{MatchLabels: maps.Clone(s.MatchLabels), MatchExpressions: slices.Clone(s.MatchExpressions)}
	for i := range out.MatchExpressions {
		r := &out.MatchExpressions[i]
		r.Values = slices.Clone(r.Values)
	}
}

// DeepCopy returns a copy that shares no memory with the spec, or nil for nil. Code generated by
// controller-gen calls it for a field of type *Spec.
func (s *Spec) DeepCopy() *Spec { return optional.DeepCopy(s, (*Spec).DeepCopyInto) }
