package jobctl

import (
	"slices"

	"github.com/jobplan/jobplan/selector"
)

// The limits of the Kubernetes API server on the two policies.
const (
	maxRules         = 20
	maxPatterns      = 20
	maxExitCodes     = 255
	maxIndexListText = 64 << 10
)

func (f *faults) checkFailurePolicy(spec *Spec) {
	const rulesPath = "spec.podFailurePolicy.rules"
	rules := spec.PodFailurePolicy.Rules
	f.checkLen(rulesPath, len(rules), 0, maxRules)
	containers := map[string]bool{}
	for _, c := range slices.Concat(spec.Template.Spec.Containers, spec.Template.Spec.InitContainers) {
		containers[c.Name] = true
	}
	for i, rule := range rules {
		path := element(rulesPath, i)
		switch {
		case !rule.Action.known():
			f.addf(path+".action", "must be Count, Ignore, FailIndex or FailJob, not %q", rule.Action)
		case rule.Action == FailIndex && spec.BackoffLimitPerIndex == nil:
			f.add(path+".action", "FailIndex needs backoffLimitPerIndex")
		}
		if (rule.OnExitCodes != nil) == (len(rule.OnPodConditions) > 0) {
			f.add(path, "must have exactly one of onExitCodes and onPodConditions")
		}
		if rule.OnExitCodes != nil {
			f.checkExitCodes(path+".onExitCodes", rule.OnExitCodes, containers)
		}
		f.checkPatterns(path+".onPodConditions", rule.OnPodConditions)
	}
}

func (f *faults) checkExitCodes(path string, codes *ExitCodes, containers map[string]bool) {
	if codes.Operator != In && codes.Operator != NotIn {
		f.addf(path+".operator", "must be In or NotIn, not %q", codes.Operator)
	}
	if name := codes.ContainerName; name != nil && !containers[*name] {
		f.addf(path+".containerName", "the template has no container named %q", *name)
	}
	path += ".values"
	f.checkLen(path, len(codes.Values), 1, maxExitCodes)
	if !slices.IsSorted(codes.Values) {
		f.add(path, "must be in ascending order")
	}
	listed := map[int32]bool{}
	for i, code := range codes.Values {
		if code == 0 && codes.Operator == In {
			f.add(element(path, i), "cannot be 0 with the operator In: that is no failure")
		}
		if listed[code] {
			f.addf(element(path, i), "repeats %d", code)
		}
		listed[code] = true
	}
}

func (f *faults) checkPatterns(path string, patterns []PodCondition) {
	f.checkLen(path, len(patterns), 0, maxPatterns)
	for i, pattern := range patterns {
		f.addErr(element(path, i)+".type", selector.ValidateKey(string(pattern.Type)))
		if s := pattern.Status; s != "" && s != True && s != False && s != Unknown {
			f.addf(element(path, i)+".status", "must be True, False or Unknown, not %q", s)
		}
	}
}

func (f *faults) checkSuccessPolicy(s *Settings) {
	const rulesPath = "spec.successPolicy.rules"
	f.checkLen(rulesPath, len(s.SuccessPolicy.Rules), 1, maxRules)
	for i, rule := range s.SuccessPolicy.Rules {
		path := element(rulesPath, i)
		if rule.SucceededIndexes == nil && rule.SucceededCount == nil {
			f.add(path, "must have succeededIndexes, succeededCount or both")
		}
		countPath := path + ".succeededCount"
		atLeast(f, countPath, rule.SucceededCount, 0)
		if s.Completions != nil {
			atMost(f, countPath, rule.SucceededCount, *s.Completions, "(completions)")
		}
		if listed := rule.SucceededIndexes; listed != nil {
			usable := f.checkListed(path+".succeededIndexes", *listed, s.Completions)
			atMost(f, countPath, rule.SucceededCount, usable, "(the valid indexes listed)")
		}
	}
}

// checkListed checks the indexes of a success rule. It returns how many there
// are, or 0 if the list is faulty.
func (f *faults) checkListed(path string, listed IndexSet, completions *int32) int32 {
	if max(len(listed.written), listed.textLen()) > maxIndexListText {
		f.addf(path, "must be at most %d bytes long", maxIndexListText)
	}
	found := len(*f)
	if f.addErr(path, listed.fault()); len(*f) == found && completions != nil {
		f.checkIndexesBelow(path, listed, *completions)
	}
	if len(*f) > found {
		return 0
	}
	return int32(listed.Len())
}

func (f *faults) checkLen(path string, n, least, most int) {
	if n < least {
		f.add(path, "cannot be empty")
	} else if n > most {
		f.addf(path, "must have at most %d entries, not %d", most, n)
	}
}
