package drive

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"time"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/jobset"
)

// Object is a Job, a CronJob or a set of a Loop, with its last saved status.
type Object struct {
	// Key and Data are those of its Definition. A CronJob's run or a set's child has its owner's key, a
	// slash and its own name. A run has the Data that the CronJob had, and a child that which the set has.
	Key  string
	Data json.RawMessage

	// One of these is set, unless the stored definition is damaged. A CronJob whose runs are sets also has
	// a JobSet, which is their template and never starts.
	Job     *jobctl.Job
	CronJob *cronctl.CronJob
	JobSet  *jobset.JobSet

	// Owner is the key of the CronJob or set that started the object, if one did. Tick is that of a run.
	Owner string
	Tick  time.Time
	// Tally counts what has become of a CronJob's ticks.
	Tally Tally

	// Wait is the planner's reason why the object does not get on, and Err why its last step failed.
	Wait string
	Err  error
	// Wake is when it is stepped again if nothing changes. Zero is never.
	Wake time.Time
	// Deleted, unless it is empty, says why the object is on its way out.
	Deleted string
}

// Tally counts a CronJob's runs, and the ticks that had none.
type Tally struct {
	Started   int64 `json:"started"`
	Succeeded int64 `json:"succeeded"`
	Failed    int64 `json:"failed"`
	Replaced  int64 `json:"replaced"`
	Skipped   int64 `json:"skipped"`
}

// Finished reports whether the object is a Job or a set that has succeeded or failed.
func (o Object) Finished() bool {
	return o.Job != nil && o.Job.Status.Finished() || o.JobSet != nil && o.JobSet.Status.Finished()
}

// Role returns the role of a set's child, and otherwise "". Its Pods' labels say more of its place in the set.
func (o Object) Role() string {
	if o.Job == nil || o.Owner == "" {
		return ""
	}
	return o.Job.Spec.Template.Metadata.Labels[jobset.RoleKey]
}

func (o *Object) isSet() bool { return o.JobSet != nil && o.CronJob == nil }

// stepContext is the context of a step, and is its own key. It has the parts of the object that an edit
// replaces, as they were when the step began.
type stepContext struct {
	context.Context
	loop    *Loop
	entry   *entry
	data    json.RawMessage
	job     *jobctl.Job
	cronJob *cronctl.CronJob
	jobSet  *jobset.JobSet
}

func (c *stepContext) Value(key any) any {
	if _, ours := key.(*stepContext); ours {
		return c
	}
	return c.Context.Value(key)
}

// ObjectOf returns the object on whose behalf a Loop calls an executor, given the context of the call.
// Its spec and Data are those with which the step began, and its other fields may be newer. For any other
// context it returns the zero Object. Do not change its spec in place.
func ObjectOf(ctx context.Context) Object {
	c, ok := ctx.Value((*stepContext)(nil)).(*stepContext)
	if !ok {
		return Object{}
	}
	c.loop.mu.Lock()
	defer c.loop.mu.Unlock()
	o := c.entry.Object
	o.Data, o.Job, o.CronJob, o.JobSet = c.data, c.job, c.cronJob, c.jobSet
	return o.frozen()
}

// frozen returns a copy whose status no later step changes. It needs the Loop's lock, unless it is called
// in the object's own step.
func (o Object) frozen() Object {
	if o.Job != nil {
		o.Job = jobctl.Ptr(*o.Job)
	}
	if o.CronJob != nil {
		o.CronJob = jobctl.Ptr(*o.CronJob)
	}
	return o
}

// clone turns a frozen object into one whose spec and data the caller may change.
func (o Object) clone() Object {
	o.Data = slices.Clone(o.Data)
	if o.Job != nil {
		o.Job.Spec = *o.Job.Spec.DeepCopy()
	}
	if o.CronJob != nil {
		o.CronJob.Spec = *o.CronJob.Spec.DeepCopy()
	}
	if o.JobSet != nil {
		o.JobSet = jobctl.Ptr(*o.JobSet)
		o.JobSet.Spec = *o.JobSet.Spec.DeepCopy()
	}
	return o
}

// entry is all that a Loop knows of an object. The Loop's lock guards it. Only the object's own step
// changes its status, and an edit replaces what the Object points to, so a step reads its copy without the lock.
type entry struct {
	Object
	uid    string
	serial uint64 // orders objects by their creation
	// done, if anybody waits, is closed when the object has finished or is deleted.
	done chan struct{}

	owner    *entry
	children []*entry // oldest first

	poll    *poll     // is a set's
	decided time.Time // is as in a standing

	// inUse is how many places the Job's Pods take up.
	inUse int
	claim *claim
	// saving is the status that waits for a commit, and resting the rest of a Job's step.
	saving  *standing
	resting *decision
	// cleaning is nil until the clean-up of a deleted object has begun.
	cleaning *time.Time

	pausedUntil time.Time
	moment      *moment // at which the object is due, if it is
	place       int32   // among the moment's objects
	failures    int32   // of steps, in a row
	attempt     int32   // is 0 unless the object is a set's child
	// shown is how many children a CronJob's last step was told of, or 0 if they or the spec have changed.
	shown int32

	// ready says that the object is in a queue. What is pushed or notified during a step waits for its end.
	ready, stepping, pushed, notified bool
	// polled says that a set's poll waits for a step of this child, and answering that the step is under way.
	polled, answering bool
	// stored says that the store may have the object, defined that it has its present definition, and
	// unsaved that the next commit writes it.
	stored, defined, unsaved bool
	// released says that the owner has accounted for the object.
	released, removed, damaged bool
}

func byCreation(a, b *entry) int { return cmp.Compare(a.serial, b.serial) }

// seenPods counts the Job's Pods that are known to run.
func (e *entry) seenPods() int {
	if e.Job == nil {
		return 0
	}
	return int(e.Job.Status.Active + e.Job.Status.Terminating)
}

// ownsJobs reports whether the object's work is other objects of the Loop.
func (o *Object) ownsJobs() bool {
	return o.JobSet != nil || o.CronJob != nil && o.CronJob.Spec.JobTemplate != nil
}

func (e *entry) endWaits() {
	if e.done != nil {
		close(e.done)
		e.done = nil
	}
}

// add makes an object the Loop's, and has it stepped.
func (l *Loop) add(e *entry) {
	l.byUID[e.uid] = e
	if rival := l.byKey[e.Key]; e.Deleted == "" && (rival == nil || rival.damaged) {
		l.byKey[e.Key] = e
	}
	if e.owner != nil {
		e.Owner, e.owner.children = e.owner.Key, append(e.owner.children, e)
		if e.attempt > 0 {
			e.Data = e.owner.Data
		}
	}
	l.claimFirst(e)
	l.push(e)
}

// addNew is add for an object that the store does not have.
func (l *Loop) addNew(e *entry) {
	l.serial++
	e.serial = l.serial
	l.touch(e)
	l.add(e)
}

// newUID derives a UUID from an identity and its time of creation. Names and jitter
// follow from the UID, so a simulation with a given start can be repeated.
func newUID(identity string, created time.Time) string {
	sum := sha256.Sum256(created.AppendFormat([]byte(identity), time.RFC3339Nano))
	sum[6], sum[8] = sum[6]&0x0f|0x80, sum[8]&0x3f|0x80 // version 8, which is free-form
	text := hex.EncodeToString(sum[:16])
	return text[:8] + "-" + text[8:12] + "-" + text[12:16] + "-" + text[16:20] + "-" + text[20:]
}
