package jobset

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/jobplan/jobplan/backoff"
	"github.com/jobplan/jobplan/internal/splitmix"
	"github.com/jobplan/jobplan/internal/timing"
	"github.com/jobplan/jobplan/jobctl"
)

// Reconcile decides what is to happen next to a set, given what is seen of its children. It decides on
// any spec that New accepts, with or without its defaults. For input that it cannot decide on, it returns
// an error: [jobctl.FieldErrors], a [jobctl.UnreadableError], [jobctl.ErrStaleStatus], or one that says
// what is wrong with the snapshot.
//
// The plan shares memory with set.Status: treat both as read-only.
func Reconcile(set JobSet, snapshot Snapshot) (Plan, error) {
	if set.Deleting {
		return releaseAll(set.Status, snapshot.Children), nil
	}
	r := round{set: &set, children: snapshot.Children, lag: snapshot.Lag, monotonic: snapshot.Monotonic}
	if err := r.begin(snapshot.Now); err != nil {
		return Plan{}, err
	}
	if err := r.match(); err != nil {
		return Plan{}, err
	}
	r.settle()
	r.judge()
	r.count()
	r.admit()
	r.diff()
	r.finish()
	return r.plan, nil
}

// round is what the steps of one Reconcile work on. A child is known by its position in the ledger.
type round struct {
	set       *JobSet
	children  []Child
	lag       time.Duration
	monotonic bool
	clock     timing.Clock

	roles  []role
	byName map[string]int // the roles' positions

	// ledger is the next ledger. It shares its entries with the stored one until they are edited.
	ledger
	edited bool

	// listed has, for each child, 1 more than the place in children of its latest attempt, or 0.
	listed []int32
	// old are the listed attempts that the set has given up.
	old []*Child
	// taken says, for each child whose name is not free, why not.
	taken map[int]Reason

	plan Plan
}

// role is a Role, its next status, and its children's positions, from first up to end.
type role struct {
	*Role
	status     *RoleStatus
	first, end int
	// jobRestarts is the sum of status.JobRestartsCountTowardsMax, while failures are acted on.
	jobRestarts int64
}

// begin checks the input, and sets up the roles and the next status and ledger.
func (r *round) begin(now time.Time) error {
	spec, stored := &r.set.Spec, &r.set.Status
	var f faults
	r.byName = make(map[string]int, min(len(spec.ReplicatedJobs), maxRoles))
	checkDecidable(&f, r.set, r.byName)
	if err := cmp.Or(f.Err(), timing.CheckNow("jobset: Snapshot.", now), stored.Err()); err != nil {
		return err
	}
	if r.lag < 0 {
		return errors.New("jobset: the snapshot's Lag is negative")
	}
	r.clock.Now, r.plan.Status = now.UTC(), *stored

	statuses := make([]RoleStatus, len(spec.ReplicatedJobs))
	r.plan.Status.ReplicatedJobsStatus, r.roles = statuses, make([]role, len(statuses))
	total, shape := 0, uint64(0)
	for i := range r.roles {
		of := &spec.ReplicatedJobs[i]
		r.roles[i], statuses[i].Name = role{Role: of, status: &statuses[i], first: total, end: total + int(of.replicas())}, of.Name
		total = r.roles[i].end
		shape = splitmix.Mix(shape ^ backoff.Key(of.Name) + uint64(total))
	}
	for _, old := range stored.ReplicatedJobsStatus {
		if i, ok := r.byName[old.Name]; ok {
			old.Ready, old.Succeeded, old.Failed, old.Active, old.Suspended = 0, 0, 0, 0, 0
			statuses[i] = old
		}
	}

	r.owner, r.shape = int64(backoff.Key(r.set.UID)>>1), int64(shape>>1)
	switch l := stored.Ledger.contents; {
	case l == nil || l.owner != r.owner:
		r.entries, r.edited = make([]entry, total), true
	case l.shape == r.shape && len(l.entries) == total:
		r.ledger = *l
	default:
		return jobctl.FieldErrors{{Path: rolesPath, Detail: "has other names or replicas than the set started with: put them back"}}
	}
	return nil
}

// edit returns a child's entry, for changing it.
func (r *round) edit(i int) *entry {
	if !r.edited {
		r.entries, r.edited = slices.Clone(r.entries), true
	}
	return &r.entries[i]
}

// latest returns what is listed of a child's latest attempt, or nil.
func (r *round) latest(i int) *Child {
	if r.listed[i] == 0 {
		return nil
	}
	return &r.children[r.listed[i]-1]
}

func (r *round) ref(of *role, i int) Ref {
	return Ref{r.set.childName(of.Name, int32(i-of.first)), r.entries[i].attempt}
}

func (r *round) waitFor(reason Reason) { r.plan.Wait = cmp.Or(r.plan.Wait, reason) }

func (r *round) report(state jobctl.State, reason Reason, message string) {
	r.plan.Transitions = append(r.plan.Transitions, jobctl.Transition{Type: state, Reason: reason, Message: message})
}

// setCondition reports whether the condition's status is new.
func (r *round) setCondition(state jobctl.State, status jobctl.ConditionStatus, reason Reason, message string) bool {
	return r.plan.Status.set(jobctl.Condition{Type: state, Status: status, Reason: reason, Message: message, LastTransitionTime: r.clock.Now})
}

// finish watches the time to live, and completes the plan.
func (r *round) finish() {
	status := &r.plan.Status
	if ttl := r.set.Spec.TTLSecondsAfterFinished; ttl != nil && status.Finished() {
		verdict, _ := status.Verdict()
		r.plan.Expired = r.timedOut(verdict.LastTransitionTime, jobctl.Ptr(int64(*ttl)))
	}
	if r.edited || r.header != status.Ledger.contents.header {
		status.Ledger = Ledger{contents: jobctl.Ptr(r.ledger)}
	}
	r.plan.Changed, r.plan.Wake = !status.Equal(r.set.Status), r.clock.Wake
}
