package drive

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/jobset"
	"github.com/jobplan/jobplan/selector"
)

// recordVersion is that of the stored forms below. Every later release must read them.
const recordVersion = 1

// definition is the stored form of the part of an object that seldom changes.
type definition struct {
	Version int             `json:"version"`
	Name    string          `json:"name"`
	Serial  uint64          `json:"serial"`
	Data    json.RawMessage `json:"data,omitempty"`
	// Owner is a UID.
	Owner string    `json:"owner,omitempty"`
	Tick  time.Time `json:"scheduledAt,omitzero"`
	// Attempt is that of a set's child, which has no Data of its own.
	Attempt int32 `json:"attempt,omitempty"`

	Job     *jobctl.Spec  `json:"job,omitempty"`
	CronJob *cronctl.Spec `json:"cronJob,omitempty"`
	JobSet  *jobset.Spec  `json:"jobSet,omitempty"`
	Created time.Time     `json:"created,omitzero"`
}

// standing is the stored form of the rest.
type standing struct {
	Job jobctl.Status `json:"job,omitzero"`
	// InUse keeps a restarted Loop from giving away places before it has seen the Job's Pods.
	InUse   int            `json:"inUse,omitempty"`
	CronJob cronctl.Status `json:"cronJob,omitzero"`
	JobSet  *jobset.Status `json:"jobSet,omitempty"`
	Tally   Tally          `json:"tally,omitzero"`
	Deleted string         `json:"deleted,omitempty"`
	// Decided is when the Pod ended that gave a set's child its verdict, if one did.
	Decided time.Time `json:"decided,omitzero"`

	// encoded is the above as JSON, if a step has made that. Steps can run side by side, and commits cannot.
	encoded []byte
}

func (e *entry) definition(o *Object) *definition {
	d := &definition{Version: recordVersion, Name: o.name(), Serial: e.serial, Data: o.Data, Tick: o.Tick}
	if e.owner != nil {
		d.Owner = e.owner.uid
	}
	if e.attempt > 0 {
		d.Attempt, d.Data = e.attempt, nil
	}
	if o.JobSet != nil {
		d.JobSet = &o.JobSet.Spec
	}
	if o.Job != nil {
		d.Job = &o.Job.Spec
	}
	if o.CronJob != nil {
		d.CronJob, d.Created = &o.CronJob.Spec, o.CronJob.Created
	}
	return d
}

func (e *entry) standing() standing {
	s := standing{InUse: e.inUse, Tally: e.Tally, Decided: e.decided}
	switch {
	case e.saving != nil:
		s = *e.saving
	case e.Job != nil:
		s.Job = e.Job.Status
	case e.CronJob != nil:
		s.CronJob = e.CronJob.Status
	case e.JobSet != nil:
		s.JobSet = &e.JobSet.Status
	}
	s.Deleted = e.Deleted
	return s
}

func (e *entry) setStanding(s *standing) {
	e.inUse, e.Tally, e.decided = s.InUse, s.Tally, s.Decided
	if e.Job != nil {
		e.Job.Status = s.Job
	}
	if e.CronJob != nil {
		e.CronJob.Status = s.CronJob
	}
	if e.JobSet != nil && s.JobSet != nil {
		set := *e.JobSet
		set.Status, e.JobSet = *s.JobSet, &set
	}
}

// draft is a record with the parts that have yet to be encoded, which is done without the lock.
type draft struct {
	definition *definition
	standing   *standing
}

func (e *entry) draft() (r Record, d draft) {
	r = Record{UID: e.uid, Key: e.Key, Removed: e.removed}
	switch {
	case e.Deleted == "" && e.saving != nil && e.saving.encoded != nil:
		r.Status = e.saving.encoded
	case e.Job != nil:
		s := e.standing()
		r.Status = s.jobJSON()
	default:
		d.standing = jobctl.Ptr(e.standing())
	}
	if !e.defined {
		d.definition = e.definition(&e.Object)
	}
	return r, d
}

// encode completes each record from its draft.
func encode(records []Record, drafts []draft) (err error) {
	var bare jobctl.Spec
	for i := 0; i < len(drafts) && err == nil; i++ {
		d, r := &drafts[i], &records[i]
		if d.standing != nil {
			r.Status, err = json.Marshal(d.standing)
		}
		if d.definition != nil && err == nil {
			if job := d.definition.Job; job != nil && hasOnlyGeneratedLabels(job) {
				bare = *job
				bare.Selector, bare.Template.Metadata.Labels, d.definition.Job = nil, nil, &bare
			}
			r.Definition, err = json.Marshal(d.definition)
		}
	}
	return err
}

// hasOnlyGeneratedLabels reports whether a Job's selector and labels follow from its name and UID. They are
// then not stored, since they would be half of its definition.
func hasOnlyGeneratedLabels(spec *jobctl.Spec) bool {
	const generatedLabels = 4 // which jobctl.New adds to any others, unless the selector is manual
	return spec.ManualSelector != nil && !*spec.ManualSelector && len(spec.Template.Metadata.Labels) == generatedLabels &&
		len(spec.Selector.MatchLabels) == 1 && len(spec.Selector.MatchExpressions) == 0
}

// load adds the store's objects. One that cannot be read is kept as it is stored, and is never stepped.
func (l *Loop) load(ctx context.Context) error {
	if l.options.Store == nil {
		return nil
	}
	records, err := l.options.Store.Load(ctx)
	if err != nil {
		return fmt.Errorf("drive: loading: %w", err)
	}
	entries, owners := make([]*entry, len(records)), map[*entry]string{}
	for i, r := range records {
		e := &entry{Object: Object{Key: r.Key}, uid: r.UID, stored: true, defined: true}
		owners[e], err = e.decode(r, &l.schedules)
		err = cmp.Or(err, l.lacksExecutor(&e.Object))
		if err != nil {
			e.Err, e.damaged = fmt.Errorf("the stored object cannot be run: %w", err), true
			l.logError("a stored object cannot be run", err, "key", r.Key)
		}
		entries[i], l.serial = e, max(l.serial, e.serial)
	}
	slices.SortFunc(entries, byCreation) // which puts owners before their objects
	for _, e := range entries {
		if e.Job != nil || e.isSet() {
			e.owner = l.byUID[owners[e]]
		}
		l.add(e)
	}
	return nil
}

func (e *entry) decode(r Record, schedules *schedules) (owner string, err error) {
	var d definition
	switch err := json.Unmarshal(r.Definition, &d); {
	case err != nil:
		return "", fmt.Errorf("its definition: %w", err)
	case d.Version != recordVersion:
		return "", fmt.Errorf("its format is %d, and this release reads %d", d.Version, recordVersion)
	case d.Job != nil:
		if d.Job.Selector == nil {
			labels, generated := selector.ForJob(d.Name, r.UID)
			d.Job.Template.Metadata.Labels, d.Job.Selector = labels, &generated
		}
		e.Job = &jobctl.Job{Name: d.Name, UID: r.UID, Spec: *d.Job}
	case d.CronJob != nil:
		e.CronJob = jobctl.Ptr(schedules.load(cronctl.CronJob{Name: d.Name, UID: r.UID, Created: d.Created, Spec: *d.CronJob}))
	case d.JobSet == nil:
		return "", errors.New("it has no spec")
	}
	if d.JobSet != nil {
		e.JobSet = &jobset.JobSet{Name: d.Name, UID: r.UID, Spec: *d.JobSet}
	}
	e.serial, e.Data, e.Tick, e.attempt = d.Serial, d.Data, d.Tick, d.Attempt
	var s standing
	if err := json.Unmarshal(r.Status, &s); err != nil {
		return d.Owner, fmt.Errorf("its status: %w", err)
	}
	e.setStanding(&s)
	e.Deleted = s.Deleted
	return d.Owner, nil
}
