package jobset

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"

	"github.com/jobplan/jobplan/internal/dnsname"
	"github.com/jobplan/jobplan/internal/fault"
	"github.com/jobplan/jobplan/internal/optional"
	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/selector"
)

// MaxChildren is the most replicas that a set's roles can have between them.
const MaxChildren = 50_000

const (
	maxRoles = 1000
	// These limits are JobSet's.
	maxDependencies            = 5
	maxReplicasWithJobRestarts = 1024

	rolesPath = "spec.replicatedJobs"
	rulesPath = "spec.failurePolicy.rules"
)

type faults = fault.List[jobctl.FieldErrors, jobctl.FieldError]

// checkDecidable finds the faults that leave nothing to decide on, and fills in the roles' positions.
// Every decision calls it, so it builds no path for a sound spec.
func checkDecidable(f *faults, set *JobSet, positions map[string]int) {
	spec := &set.Spec
	f.AddIf(set.Name == "", "metadata.name", "is required")
	f.AddIf(set.UID == "", "metadata.uid", "is required")
	fault.AtLeast(f, "spec.activeDeadlineSeconds", spec.ActiveDeadlineSeconds, 1)
	fault.AtLeast(f, "spec.ttlSecondsAfterFinished", spec.TTLSecondsAfterFinished, 0)
	if len(spec.ReplicatedJobs) > maxRoles {
		f.Addf(rolesPath, "must have at most %d roles", maxRoles)
		return
	}
	success := optional.Or(spec.SuccessPolicy, SuccessPolicy{Operator: All})
	var total, targets int64
	for i := range spec.ReplicatedJobs {
		role := &spec.ReplicatedJobs[i]
		checkRoleOrder(f, spec, i, positions)
		total += int64(role.replicas())
		if allows(success.TargetReplicatedJobs, role.Name) {
			targets += int64(role.replicas())
		}
	}
	switch {
	case total < 1 || total > MaxChildren:
		f.Addf(rolesPath, "must have from 1 to %d replicas in all, not %d", MaxChildren, total)
	case targets < 1:
		f.Add("spec.successPolicy.targetReplicatedJobs", "must name a role that has replicas")
	}
	if success.Operator != All && success.Operator != Any {
		f.Addf("spec.successPolicy.operator", "must be All or Any, not %.40q", success.Operator)
	}
	if p := spec.StartupPolicy; p != nil && p.StartupPolicyOrder != AnyOrder && p.StartupPolicyOrder != InOrder {
		f.Addf("spec.startupPolicy.startupPolicyOrder", "must be AnyOrder or InOrder, not %.40q", p.StartupPolicyOrder)
	}
	if spec.FailurePolicy != nil {
		checkActions(f, spec.FailurePolicy)
	}
}

func checkRoleOrder(f *faults, spec *Spec, i int, earlier map[string]int) {
	role := &spec.ReplicatedJobs[i]
	addIf := func(condition bool, field, detail string) {
		if condition {
			f.Add(fault.Element(rolesPath, i)+field, detail)
		}
	}
	addIf(role.replicas() < 0, ".replicas", "must be at least 0")
	addIf(len(role.DependsOn) > 0 && spec.inOrder(), ".dependsOn", "cannot go with the startupPolicyOrder InOrder")
	addIf(len(role.DependsOn) > maxDependencies, ".dependsOn", "must have at most 5 entries")
	for k, d := range role.DependsOn[:min(len(role.DependsOn), maxDependencies)] {
		_, known := earlier[d.Name]
		if !known || slices.ContainsFunc(role.DependsOn[:k], func(other Dependency) bool { return other.Name == d.Name }) {
			addIf(true, fault.Element(".dependsOn", k)+".name", fmt.Sprintf("must name an earlier role, once, and %.80q does not", d.Name))
		}
		if d.Status != DependencyReady && d.Status != DependencyComplete {
			addIf(true, fault.Element(".dependsOn", k)+".status", fmt.Sprintf("must be Ready or Complete, not %.40q", d.Status))
		}
	}
	_, repeated := earlier[role.Name]
	addIf(repeated, ".name", "is that of an earlier role")
	earlier[role.Name] = i
}

func checkActions(f *faults, p *FailurePolicy) {
	const path = "spec.failurePolicy.restartStrategy"
	switch p.RestartStrategy {
	case "", Recreate, BlockingRecreate:
	case "InPlaceRestart":
		f.Add(path, "cannot be InPlaceRestart, which needs JobSet's agent in each Pod: use Recreate or BlockingRecreate")
	default:
		f.Addf(path, "must be Recreate or BlockingRecreate, not %.40q", p.RestartStrategy)
	}
	fault.AtLeast(f, "spec.failurePolicy.maxRestarts", &p.MaxRestarts, 0)
	actions := [...]FailureAction{FailJobSet, RestartJobSet, RestartJobSetAndIgnoreMaxRestarts, RestartJob, RestartJobAndIgnoreMaxRestarts}
	for i := range p.Rules {
		if action := p.Rules[i].Action; !slices.Contains(actions[:], action) {
			f.Addf(fault.Element(rulesPath, i)+".action", "must be one of %v, not %.40q", actions, action)
		}
	}
}

// check finds every fault of a set that has its defaults.
func check(set *JobSet) (f faults) {
	spec, roles := &set.Spec, map[string]int{}
	checkDecidable(&f, set, roles)
	if len(spec.ReplicatedJobs) > maxRoles {
		return f
	}
	f.AddError("metadata.uid", selector.ValidateValue(set.UID))
	shared := jobctl.Spec{Settings: spec.sharedWithJob()}
	shared.ActiveDeadlineSeconds, shared.TTLSecondsAfterFinished = nil, nil // which are checked already
	shared.Template.Spec.RestartPolicy = jobctl.RestartNever
	f.AddUnder("", shared.ValidateTemplate())
	if subdomain := spec.Network.Subdomain; subdomain != "" {
		f.AddError("spec.network.subdomain", checkLabel(subdomain))
	}
	for i := range spec.ReplicatedJobs {
		checkRole(&f, set, fault.Element(rolesPath, i), &spec.ReplicatedJobs[i])
	}
	checkTargets(&f, "spec.successPolicy", spec.SuccessPolicy.TargetReplicatedJobs, roles)
	if spec.FailurePolicy != nil {
		checkRules(&f, spec, roles)
	}
	if spec.Coordinator != nil {
		checkCoordinator(&f, set)
	}
	checkExtensions(&f, spec, roles)
	return f
}

func checkRole(f *faults, set *JobSet, path string, role *Role) {
	job := &role.Template.Spec
	f.AddError(path+".groupName", checkLabel(role.GroupName))
	f.AddIf(int64(role.replicas())*int64(optional.Or(job.Parallelism, 1)) > math.MaxInt32, path+".replicas", "times parallelism must fit in 32 bits")

	name := set.childName(role.Name, max(role.replicas()-1, 0))
	longest := name
	if *job.CompletionMode == jobctl.Indexed {
		longest += "-" + itoa(max(optional.Or(job.Completions, 1)-1, 0))
		if job.Completions != nil {
			longest += "-abcde" // JobSet leaves room for the names that Kubernetes gives Pods
		}
	}
	before := len(*f)
	f.AddError(path+".name", dnsname.Label(role.Name))
	if err := checkLabel(longest); err != nil && len(*f) == before {
		f.Addf(path+".name", "with the set's name, gives names such as %.80q, which %v", longest, err)
	}
	if len(*f) > before {
		name = "job"
	}

	path += ".template."
	own := *job
	own.Selector, own.ManualSelector = nil, nil
	f.AddUnder(path, jobctl.Validate(name, own))
	f.AddIf(job.Selector != nil || optional.Or(job.ManualSelector, false), path+"spec.selector", "cannot be chosen in a template: each child gets its own")
	labels := role.Template.Metadata.Labels
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		f.AddError(path+"metadata.labels", selector.ValidateKey(key))
		f.AddError(path+"metadata.labels["+key+"]", selector.ValidateValue(labels[key]))
	}
}

// checkLabel checks a name against RFC 1035, as a Service's must be.
func checkLabel(name string) error {
	if name != "" && '0' <= name[0] && name[0] <= '9' {
		return errors.New("must begin with a letter")
	}
	return dnsname.Label(name)
}

func checkTargets(f *faults, owner string, targets []string, roles map[string]int) {
	for i, name := range targets {
		if _, ok := roles[name]; !ok {
			f.Addf(fault.Element(owner+".targetReplicatedJobs", i), "must name a role, and %.80q does not", name)
		}
	}
}

var ruleName = regexp.MustCompile(`^[A-Za-z]([A-Za-z0-9_,:]{0,126}[A-Za-z0-9_])?$`)

func checkRules(f *faults, spec *Spec, roles map[string]int) {
	reasons := []Reason{jobctl.ReasonBackoffLimitExceeded, jobctl.ReasonDeadlineExceeded, jobctl.ReasonFailedIndexes,
		jobctl.ReasonMaxFailedIndexesExceeded, jobctl.ReasonPodFailurePolicy}
	large := slices.ContainsFunc(spec.ReplicatedJobs, func(r Role) bool { return r.replicas() > maxReplicasWithJobRestarts })
	named := map[string]bool{}
	for i, rule := range spec.FailurePolicy.Rules {
		path := fault.Element(rulesPath, i)
		f.AddIf(!ruleName.MatchString(rule.Name), path+".name",
			"must be at most 128 letters, digits, '_', ',' and ':', begin with a letter, and end with neither ',' nor ':'")
		f.AddIf(named[rule.Name], path+".name", "is that of an earlier rule")
		named[rule.Name] = true
		f.AddIf(large && rule.Action.restartsOneJob(), path+".action", "cannot restart one Job in a set that has a role of over 1024 replicas")
		checkTargets(f, path, rule.TargetReplicatedJobs, roles)
		for k, reason := range rule.OnJobFailureReasons {
			if !slices.Contains(reasons, reason) {
				f.Addf(fault.Element(path+".onJobFailureReasons", k), "must be one of %v, not %.40q", reasons, reason)
			}
		}
		for k, pattern := range rule.OnJobFailureMessagePatterns {
			if _, err := regexp.Compile(pattern); err != nil {
				f.Addf(fault.Element(path+".onJobFailureMessagePatterns", k), "must be a regular expression: %.200q", err)
			}
		}
	}
}

func checkCoordinator(f *faults, set *JobSet) {
	const path = "spec.coordinator"
	c := set.Spec.Coordinator
	role := set.Spec.role(c.ReplicatedJob)
	if role == nil || *role.Template.Spec.CompletionMode != jobctl.Indexed || role.Template.Spec.Completions == nil {
		f.Add(path+".replicatedJob", "must name an Indexed role that has completions")
		return
	}
	f.AddIf(c.JobIndex < 0 || c.JobIndex >= role.replicas(), path+".jobIndex", "must be at least 0, and below the role's replicas")
	f.AddIf(c.PodIndex < 0 || c.PodIndex >= *role.Template.Spec.Completions, path+".podIndex", "must be at least 0, and below the role's completions")
	if err := selector.ValidateValue(set.coordinatorAddress()); err != nil {
		f.Addf(path, "has an address that cannot be a label: %v", err)
	}
}

func checkExtensions(f *faults, spec *Spec, roles map[string]int) {
	const needsPolicy = "needs a failurePolicy: without one, nothing restarts"
	e := &spec.Extensions
	f.AddIf(e.Backoff != nil && spec.FailurePolicy == nil, "spec.extensions.backoff", needsPolicy)
	for _, name := range slices.Sorted(maps.Keys(e.Roles)) {
		path := "spec.extensions.roles[" + name + "]"
		_, known := roles[name]
		f.AddIf(!known, path, "must have the name of a role")
		f.AddIf(spec.FailurePolicy == nil, path, needsPolicy)
		fault.AtLeast(f, path+".maxRestarts", e.Roles[name].MaxRestarts, 0)
		fault.AtLeast(f, path+".maxRestartsPerJob", e.Roles[name].MaxRestartsPerJob, 0)
	}
}
