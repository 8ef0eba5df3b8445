package jobctl

import (
	"slices"

	"github.com/jobplan/jobplan/internal/fault"
	"github.com/jobplan/jobplan/selector"
)

// The limits of the Kubernetes API server on the two policies.
const (
	maxRules         = 20
	maxPatterns      = 20
	maxExitCodes     = 255
	maxIndexListText = 64 << 10
)

func checkFailurePolicy(f *faults, spec *Spec) {
	const rulesPath = "spec.podFailurePolicy.rules"
	rules := spec.PodFailurePolicy.Rules
	checkLen(f, rulesPath, len(rules), 0, maxRules)
	containers := map[string]bool{}
	for _, c := range slices.Concat(spec.Template.Spec.Containers, spec.Template.Spec.InitContainers) {
		containers[c.Name] = true
	}
	for i, rule := range rules {
		path := fault.Element(rulesPath, i)
		switch {
		case !rule.Action.known():
			f.Addf(path+".action", "must be Count, Ignore, FailIndex or FailJob, not %q", rule.Action)
		case rule.Action == FailIndex && spec.BackoffLimitPerIndex == nil:
			f.Add(path+".action", "FailIndex needs backoffLimitPerIndex")
		}
		f.AddIf((rule.OnExitCodes != nil) == (len(rule.OnPodConditions) > 0), path, "must have exactly one of onExitCodes and onPodConditions")
		if rule.OnExitCodes != nil {
			checkExitCodes(f, path+".onExitCodes", rule.OnExitCodes, containers)
		}
		checkPatterns(f, path+".onPodConditions", rule.OnPodConditions)
	}
}

func checkExitCodes(f *faults, path string, codes *ExitCodes, containers map[string]bool) {
	if codes.Operator != In && codes.Operator != NotIn {
		f.Addf(path+".operator", "must be In or NotIn, not %q", codes.Operator)
	}
	if name := codes.ContainerName; name != nil && !containers[*name] {
		f.Addf(path+".containerName", "the template has no container named %q", *name)
	}
	path += ".values"
	checkLen(f, path, len(codes.Values), 1, maxExitCodes)
	f.AddIf(!slices.IsSorted(codes.Values), path, "must be in ascending order")
	listed := map[int32]bool{}
	for i, code := range codes.Values {
		if code == 0 && codes.Operator == In {
			f.Add(fault.Element(path, i), "cannot be 0 with the operator In: that is no failure")
		}
		if listed[code] {
			f.Addf(fault.Element(path, i), "repeats %d", code)
		}
		listed[code] = true
	}
}

func checkPatterns(f *faults, path string, patterns []PodCondition) {
	checkLen(f, path, len(patterns), 0, maxPatterns)
	for i, pattern := range patterns {
		f.AddError(fault.Element(path, i)+".type", selector.ValidateKey(string(pattern.Type)))
		if s := pattern.Status; s != "" && s != True && s != False && s != Unknown {
			f.Addf(fault.Element(path, i)+".status", "must be True, False or Unknown, not %q", s)
		}
	}
}

func checkSuccessPolicy(f *faults, s *Settings) {
	const rulesPath = "spec.successPolicy.rules"
	checkLen(f, rulesPath, len(s.SuccessPolicy.Rules), 1, maxRules)
	for i, rule := range s.SuccessPolicy.Rules {
		path := fault.Element(rulesPath, i)
		f.AddIf(rule.SucceededIndexes == nil && rule.SucceededCount == nil, path, "must have succeededIndexes, succeededCount or both")
		countPath := path + ".succeededCount"
		fault.AtLeast(f, countPath, rule.SucceededCount, 0)
		if s.Completions != nil {
			atMost(f, countPath, rule.SucceededCount, *s.Completions, "(completions)")
		}
		if listed := rule.SucceededIndexes; listed != nil {
			usable := checkListed(f, path+".succeededIndexes", *listed, s.Completions)
			atMost(f, countPath, rule.SucceededCount, usable, "(the valid indexes listed)")
		}
	}
}

// checkListed checks the indexes of a success rule. It returns how many there
// are, or 0 if the list is faulty.
func checkListed(f *faults, path string, listed IndexSet, completions *int32) int32 {
	if len(listed.text()) > maxIndexListText {
		f.Addf(path, "must be at most %d bytes long", maxIndexListText)
	}
	found := len(*f)
	f.AddError(path, listed.fault())
	if len(*f) == found && completions != nil {
		checkIndexesBelow(f, path, listed, *completions)
	}
	if len(*f) > found {
		return 0
	}
	return int32(listed.Len())
}

func checkLen(f *faults, path string, n, least, most int) {
	if n < least {
		f.Add(path, "cannot be empty")
	} else if n > most {
		f.Addf(path, "must have at most %d entries, not %d", most, n)
	}
}
