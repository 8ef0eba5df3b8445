package drive

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/jobset"
)

// Definition is an object as a user gives it.
type Definition struct {
	// Key is any text that names the object, such as "tenant/Nightly_ETL". It has at most 1,024 bytes.
	Key string
	// Set one of these, or both CronJob and JobSet for a CronJob whose runs are sets.
	Job     *jobctl.Spec
	CronJob *cronctl.Spec
	JobSet  *jobset.Spec

	// Data is yours: any JSON of up to 64 MiB. It is stored with the object, and the executor finds
	// it with [ObjectOf].
	Data json.RawMessage
	// Name starts the names of the object's Pods, runs and children. The default is made from the key.
	Name string
}

const (
	maxKeyLen  = 1024
	maxDataLen = 64 << 20
)

// lacksExecutor returns an error if the Loop has nothing to run the object with.
func (l *Loop) lacksExecutor(o *Object) error {
	switch direct := o.CronJob != nil && !o.ownsJobs(); {
	case direct && l.options.Runs == nil:
		return errors.New("a CronJob needs a jobTemplate or a JobSet, unless the Loop has Options.Runs")
	case !direct && l.options.Executor == nil:
		return errors.New("the Loop has no Executor to run Jobs")
	}
	return nil
}

// check refuses what no spec could make right. It returns the Data as a store would give it back.
func (d *Definition) check() (data json.RawMessage, err error) {
	switch {
	case d.Key == "" || len(d.Key) > maxKeyLen || !utf8.ValidString(d.Key) || strings.Contains(d.Key, "\x00"):
		return nil, fmt.Errorf("a key must be 1 to %d bytes of UTF-8, without NUL", maxKeyLen)
	case (d.Job == nil) == (d.CronJob == nil && d.JobSet == nil):
		return nil, errors.New("set one of Job, CronJob and JobSet, or the last two")
	case len(d.Data) > maxDataLen:
		return nil, fmt.Errorf("its Data has more than %d bytes", maxDataLen)
	case !utf8.Valid(d.Data):
		return nil, errors.New("its Data is not UTF-8")
	case len(d.Data) == 0:
		return nil, nil
	}
	data, err = json.Marshal(d.Data)
	if err != nil {
		return nil, fmt.Errorf("its Data is not JSON: %w", errors.Unwrap(err))
	}
	return data, nil
}

// build returns the new object that a definition describes.
func (l *Loop) build(d *Definition, uid string, now time.Time) (o Object, err error) {
	o.Key = d.Key
	o.Data, err = d.check()
	if err != nil {
		return o, err
	}
	name := cmp.Or(d.Name, nameFor(d.Key))
	switch {
	case d.Job != nil:
		o.Job = new(jobctl.Job)
		*o.Job, err = jobctl.New(name, uid, *d.Job)
	case d.CronJob == nil:
		o.JobSet = new(jobset.JobSet)
		*o.JobSet, err = jobset.New(name, uid, *d.JobSet)
	default:
		o.CronJob = new(cronctl.CronJob)
		*o.CronJob, err = cronctl.New(name, uid, now, *d.CronJob)
		*o.CronJob = l.schedules.load(*o.CronJob)
		if err == nil && d.JobSet != nil {
			o.JobSet, err = setTemplate(o.CronJob, d.JobSet)
		}
	}
	return o, cmp.Or(err, l.lacksExecutor(&o))
}

// update returns the object with the new definition.
func (d *Definition) update(o Object) (_ Object, err error) {
	o.Data, err = d.check()
	switch {
	case err != nil:
		return o, err
	case d.Name != "" && d.Name != o.name():
		return o, fmt.Errorf("its Name is %q, and cannot be changed", o.name())
	case o.Job != nil && d.Job != nil:
		spec := *d.Job
		spec.Extensions.Stop = cmp.Or(o.Job.Spec.Extensions.Stop, spec.Extensions.Stop) // an edit does not undo Cancel
		job, err := o.Job.Update(spec)
		o.Job = &job
		return o, err
	case o.isSet() && d.CronJob == nil && d.JobSet != nil:
		spec := *d.JobSet
		spec.Extensions.Stop = cmp.Or(o.JobSet.Spec.Extensions.Stop, spec.Extensions.Stop)
		set, err := o.JobSet.Update(spec)
		o.JobSet = &set
		return o, err
	case o.CronJob != nil && d.CronJob != nil && (o.JobSet == nil) == (d.JobSet == nil) &&
		(o.CronJob.Spec.JobTemplate == nil) == (d.CronJob.JobTemplate == nil):
		cronJob, err := o.CronJob.Update(*d.CronJob)
		o.CronJob = &cronJob
		if err == nil && d.JobSet != nil {
			o.JobSet, err = setTemplate(o.CronJob, d.JobSet)
		}
		return o, err
	}
	return o, errors.New("the kind of an object, or of a CronJob's runs, cannot be changed")
}

func (o *Object) name() string {
	switch {
	case o.Job != nil:
		return o.Job.Name
	case o.CronJob != nil:
		return o.CronJob.Name
	case o.JobSet != nil:
		return o.JobSet.Name
	}
	return ""
}

// defines reports whether an update with the definition would change nothing.
func (d *Definition) defines(e *entry) bool {
	next, err := d.update(e.Object)
	before, errBefore := json.Marshal(e.definition(&e.Object))
	after, errAfter := json.Marshal(e.definition(&next))
	return cmp.Or(err, errBefore, errAfter) == nil && bytes.Equal(before, after)
}

// nameFor makes a name that suits any kind of object from the end of a key. Names need not differ:
// UIDs tell objects apart, and go into the names of Pods.
func nameFor(key string) string {
	const longest = 30
	words := strings.FieldsFunc(strings.ToLower(key), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	name := strings.Join(words, "-")
	return cmp.Or(strings.TrimLeft(name[max(0, len(name)-longest):], "-0123456789"), "job")
}
