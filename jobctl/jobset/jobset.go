package jobset

import (
	"cmp"
	"strconv"

	"github.com/jobplan/jobplan/internal/fault"
	"github.com/jobplan/jobplan/internal/optional"
	"github.com/jobplan/jobplan/jobctl"
)

// JobSet is a spec, and how far it has got. Make one with New, or put one together from stored fields.
type JobSet struct {
	// Name is the start of each child's name. No two sets may ever have the same UID.
	Name, UID string
	// Namespace, if the caller has such a thing, goes into each child's job-key label.
	Namespace string
	Spec      Spec
	// Status is the last Plan.Status that was saved.
	Status Status

	// Deleting says that the set is on its way out. Its children are released, and nothing else is
	// decided. That does not stop them: Cancel does.
	Deleting bool
}

// New returns a set that has not started, with the defaults filled in. A bad spec, or a template from
// which no Job could be made, gives [jobctl.FieldErrors].
func New(name, uid string, spec Spec) (JobSet, error) {
	set := JobSet{Name: name, UID: uid, Spec: withDefaults(spec)}
	if f := check(&set); len(f) > 0 {
		return JobSet{}, f.Err()
	}
	return set, nil
}

// Validate returns the [jobctl.FieldErrors] that New would, or nil.
func Validate(name string, spec Spec) error {
	_, err := New(name, "uid", spec)
	return err
}

// Update returns the set with a new spec, which it completes and checks as New does. These can change:
// suspend, activeDeadlineSeconds, ttlSecondsAfterFinished, coordinator and the extensions; a Pod
// template's labels, if the old or the new spec is suspended; and, until the set has finished, an Indexed
// role's parallelism and completions, to one and the same number.
func (s JobSet) Update(spec Spec) (JobSet, error) {
	old, next := withDefaults(s.Spec), withDefaults(spec)
	s.Spec = next
	f := check(&s)
	fixed := func(path string, same bool) { f.AddIf(!same, path, "cannot be changed") }
	fixed("spec.successPolicy", optional.SameJSON(old.SuccessPolicy, next.SuccessPolicy))
	fixed("spec.failurePolicy", optional.SameJSON(old.FailurePolicy, next.FailurePolicy))
	fixed("spec.startupPolicy", optional.SameJSON(old.StartupPolicy, next.StartupPolicy))
	fixed("spec.network", optional.SameJSON(old.Network, next.Network))
	fixed("spec.managedBy", optional.Equal(old.ManagedBy, next.ManagedBy))
	fixed(rolesPath, len(old.ReplicatedJobs) == len(next.ReplicatedJobs))
	for i := range min(len(old.ReplicatedJobs), len(next.ReplicatedJobs)) {
		path, was, now := fault.Element(rolesPath, i), &old.ReplicatedJobs[i].Template.Spec, &next.ReplicatedJobs[i].Template.Spec
		if !optional.Equal(was.Parallelism, now.Parallelism) || !optional.Equal(was.Completions, now.Completions) {
			f.AddIf(elasticSize(now) < 1 || s.Status.Finished(), path+".template.spec.parallelism",
				"can be changed only in an Indexed role of an unfinished set, with completions, to the same number above 0")
		}
		f.AddIf(!optional.SameJSON(was.Template.Metadata, now.Template.Metadata) && !old.suspended() && !next.suspended(),
			path+".template.spec.template.metadata", "can be changed only while the set is suspended")
		was.Parallelism, was.Completions, was.Template.Metadata = now.Parallelism, now.Completions, now.Template.Metadata
		f.AddIf(!optional.SameJSON(old.ReplicatedJobs[i], next.ReplicatedJobs[i]), path,
			"cannot be changed, but for its template's parallelism, completions and Pod labels")
	}
	if len(f) > 0 {
		return JobSet{}, f.Err()
	}
	return s, nil
}

// Cancel returns the set with the extension stop set, so that it fails with the reason Cancelled and its
// unfinished children are deleted. Store its spec, and go on reconciling.
func (s JobSet) Cancel(message string) JobSet {
	s.Spec.Extensions.Stop = jobctl.Job{}.Cancel(message).Spec.Extensions.Stop
	return s
}

func withDefaults(spec Spec) Spec {
	s := *spec.DeepCopy()
	s.SuccessPolicy = cmp.Or(s.SuccessPolicy, &SuccessPolicy{Operator: All})
	s.StartupPolicy = cmp.Or(s.StartupPolicy, &StartupPolicy{AnyOrder})
	s.Network = cmp.Or(s.Network, &Network{})
	s.Network.EnableDNSHostnames = cmp.Or(s.Network.EnableDNSHostnames, jobctl.Ptr(true))
	s.Network.PublishNotReadyAddresses = cmp.Or(s.Network.PublishNotReadyAddresses, jobctl.Ptr(true))
	if p := s.FailurePolicy; p != nil {
		p.RestartStrategy = cmp.Or(p.RestartStrategy, Recreate)
		for i := range p.Rules {
			p.Rules[i].Name = p.ruleName(i)
		}
	}
	for i := range s.ReplicatedJobs {
		role := &s.ReplicatedJobs[i]
		role.GroupName, role.Replicas = role.group(), jobctl.Ptr(role.replicas())
		setTemplateDefaults(&role.Template.Spec)
	}
	return s
}

func setTemplateDefaults(spec *jobctl.Spec) {
	spec.CompletionMode = cmp.Or(spec.CompletionMode, jobctl.Ptr(jobctl.Indexed))
	spec.Template.Spec.RestartPolicy = cmp.Or(spec.Template.Spec.RestartPolicy, jobctl.RestartOnFailure)
}

func (p *FailurePolicy) ruleName(i int) string {
	return cmp.Or(p.Rules[i].Name, "failurePolicyRule"+strconv.Itoa(i))
}

// elasticSize returns the parallelism of an Indexed template whose completions are the same, and
// otherwise 0. Only such a size can be given to a child that exists.
func elasticSize(spec *jobctl.Spec) int32 {
	if optional.Or(spec.CompletionMode, jobctl.Indexed) != jobctl.Indexed || !optional.Equal(spec.Parallelism, spec.Completions) {
		return 0
	}
	return optional.Or(spec.Parallelism, 0)
}
