package jobset

import (
	"cmp"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/jobplan/jobplan/internal/optional"
	"github.com/jobplan/jobplan/jobctl"
)

// Keys by which a child can be told again.
const (
	// AttemptKey is the annotation that holds a child's Attempt.
	AttemptKey = "jobplan/attempt"
	// NameKey and RoleKey are the labels that name the set and the role, on a child and on its Pods.
	NameKey = keyPrefix + "jobset-name"
	RoleKey = keyPrefix + "replicatedjob-name"

	keyPrefix = "jobset.sigs.k8s.io/"
)

// Stamp is one attempt of one child. Pass the Creation's Name, the UID and the Spec to [jobctl.New].
type Stamp struct {
	// UID is for a caller that has no UIDs of its own to give.
	UID string
	// JobTemplate is the role's, with the Marks among the child's labels and annotations and its Pods' labels.
	JobTemplate
	// Marks say where in the set the child is. Its Pods are to have them as annotations too.
	Marks map[string]string
	// Subdomain is that of its Pods. It is empty if the network has no DNS hostnames.
	Subdomain string
}

// Stamp returns the child that a Creation of this set asks for. The maps are the caller's to keep.
func (s JobSet) Stamp(c Creation) Stamp {
	role := s.Spec.role(c.Role)
	if role == nil {
		return Stamp{}
	}
	stamp := Stamp{UID: s.ChildUID(c.Ref), JobTemplate: role.Template.clone(), Marks: s.marks(role, c)}
	for _, pairs := range []*map[string]string{&stamp.Metadata.Labels, &stamp.Metadata.Annotations, &stamp.Spec.Template.Metadata.Labels} {
		if *pairs == nil {
			*pairs = make(map[string]string, len(stamp.Marks)+1)
		}
		maps.Copy(*pairs, stamp.Marks)
	}
	stamp.Metadata.Annotations[AttemptKey] = itoa(c.Attempt)
	setTemplateDefaults(&stamp.Spec)
	stamp.Spec.Suspend = jobctl.Ptr(false)
	if s.Spec.Network == nil || optional.Or(s.Spec.Network.EnableDNSHostnames, true) {
		stamp.Subdomain = s.subdomain()
	}
	return stamp
}

// Revise returns a child as an Update of this set makes it. A child that resumes takes its Pods' labels
// from the role's template as it now is. The error is that of [jobctl.Job.Update], which refuses new
// labels until the child has taken in its suspension. A later plan then asks again.
func (s JobSet) Revise(child jobctl.Job, u Update) (jobctl.Job, error) {
	spec, stamp := child.Spec, s.Stamp(u.Creation)
	if elasticSize(&stamp.Spec) > 0 {
		spec.Parallelism, spec.Completions = stamp.Spec.Parallelism, stamp.Spec.Completions
	}
	switch u.Reason {
	case ReasonSuspended:
		spec.Suspend = jobctl.Ptr(true)
	case ReasonResumed:
		spec.Suspend, spec.Template.Metadata = jobctl.Ptr(false), stamp.Spec.Template.Metadata
	}
	return child.Update(spec)
}

// ChildUID returns the UID that Stamp gives an attempt. Callers store it, so it can never change.
func (s JobSet) ChildUID(child Ref) string {
	sum := sha256.Sum256([]byte(s.UID + "/" + child.Name + "/" + itoa(child.Attempt)))
	return hex.EncodeToString(sum[:16])
}

func (s *JobSet) marks(role *Role, c Creation) map[string]string {
	var all, group, allBefore, groupBefore int32
	for i := range s.Spec.ReplicatedJobs {
		other := &s.Spec.ReplicatedJobs[i]
		if other == role {
			allBefore, groupBefore = all, group
		}
		all += other.replicas()
		if other.group() == role.group() {
			group += other.replicas()
		}
	}
	key := sha1.Sum([]byte(s.Namespace + "/" + c.Name))
	marks := map[string]string{
		NameKey:                              s.Name,
		RoleKey:                              role.Name,
		keyPrefix + "jobset-uid":             s.UID,
		keyPrefix + "replicatedjob-replicas": itoa(role.replicas()),
		keyPrefix + "job-index":              itoa(c.Index),
		keyPrefix + "global-replicas":        itoa(all),
		keyPrefix + "job-global-index":       itoa(allBefore + c.Index),
		keyPrefix + "group-name":             role.group(),
		keyPrefix + "group-replicas":         itoa(group),
		keyPrefix + "job-group-index":        itoa(groupBefore + c.Index),
		keyPrefix + "job-key":                hex.EncodeToString(key[:]),
		keyPrefix + "restart-attempt":        itoa(c.Restarts),
		keyPrefix + "job-restart-attempt":    itoa(c.JobRestarts),
	}
	if s.Spec.Coordinator != nil {
		marks[keyPrefix+"coordinator"] = s.coordinatorAddress()
	}
	return marks
}

func (s *JobSet) childName(role string, index int32) string {
	return s.Name + "-" + role + "-" + itoa(index)
}

func (s *JobSet) subdomain() string {
	return cmp.Or(optional.Or(s.Spec.Network, Network{}).Subdomain, s.Name)
}

func (s *JobSet) coordinatorAddress() string {
	c := s.Spec.Coordinator
	return fmt.Sprintf("%s-%d.%s", s.childName(c.ReplicatedJob, c.JobIndex), c.PodIndex, s.subdomain())
}

// role returns the role of that name, or nil.
func (s *Spec) role(name string) *Role {
	if i := slices.IndexFunc(s.ReplicatedJobs, func(r Role) bool { return r.Name == name }); i >= 0 {
		return &s.ReplicatedJobs[i]
	}
	return nil
}

func itoa(n int32) string { return strconv.Itoa(int(n)) }
