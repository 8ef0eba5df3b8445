package runner

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/examples/drive"
	"github.com/jobplan/jobplan/examples/manifest"
	"github.com/jobplan/jobplan/jobctl"
)

// Job is a Job of a manifest, or a run of a CronJob.
type Job struct {
	jobctl.Job
	// ScheduledAt is the tick of a CronJob's run, and otherwise zero.
	ScheduledAt time.Time
	// Deleted says why the Job is gone, or is to go once its Pods have stopped.
	Deleted string
	// GivenUp says that a simulation has stopped the Job, which would retry for ever.
	GivenUp bool

	subject
	// done says that it will have no more Pods.
	done bool
	patience
}

// CronJob is a CronJob of a manifest.
type CronJob struct {
	cronctl.CronJob
	// Jobs, at the end, are its runs that have not been removed, oldest first.
	Jobs  []*Job
	Tally drive.Tally

	subject
}

// subject is what the story of a run needs of any object.
type subject struct {
	*payload
	label string // such as job/pi

	// What the last step said: whether anything is to come, what holds it up, and until when.
	busy  bool
	wait  string
	until time.Time
}

// Meta is the part of an object's metadata that no decision reads.
type Meta struct {
	Namespace   string            `json:"namespace"`
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// payload is the Data of the loop's objects, and so a stored form.
type payload struct {
	Meta
	// Template is the Pod template, as in a manifest.
	Template json.RawMessage `json:"template"`

	data json.RawMessage
	pod  manifest.PodTemplate
}

func decodePayload(data json.RawMessage) (*payload, error) {
	p := &payload{data: data}
	err := json.Unmarshal(data, p)
	err = cmp.Or(err, json.Unmarshal(p.Template, &p.pod))
	p.pod.JSON = p.Template
	return p, err
}

// keyOf returns an object's key in the loop.
func keyOf(kind, namespace, name string) string { return kind + "/" + namespace + "/" + name }

// rootOf returns the key of the manifest's object that a key belongs to.
func rootOf(key string) string {
	parts := strings.SplitN(key, "/", 4)
	return strings.Join(parts[:min(3, len(parts))], "/")
}

func (r *Runner) newSubject(kind, name string, o *drive.Object) subject {
	var s subject
	if owner := r.cronJobs[o.Owner]; owner != nil && bytes.Equal(owner.data, o.Data) {
		s.payload = owner.payload
	} else {
		s.payload, _ = decodePayload(o.Data) // admit has tried
	}
	s.label = kind + "/" + name
	if r.qualified {
		s.label = keyOf(kind, s.Namespace, name)
	}
	return s
}

// job returns the run's own record of a Job, brought up to date. A new Job is made known to the backend.
func (r *Runner) job(o *drive.Object) *Job {
	j, known := r.jobs[o.Job.UID]
	if !known {
		j = &Job{Job: jobctl.Job{Name: o.Job.Name}, ScheduledAt: o.Tick, Deleted: o.Deleted, subject: r.newSubject("job", o.Job.Name, o)}
		r.jobs[o.Job.UID] = j
	}
	if !j.done {
		r.progress.count(&j.Status, -1)
		j.Job = *o.Job
		r.progress.count(&j.Status, 1)
		r.result.Failed = r.result.Failed || j.Status.Is(jobctl.Failed)
	}
	if !known {
		r.Reporter.JobAdded(j)
		if err := r.pods.Add(j.Job, j.Namespace, j.pod); err != nil {
			r.stop(err)
		}
	}
	return j
}

// cronJob is job for a CronJob.
func (r *Runner) cronJob(o *drive.Object) *CronJob {
	c := r.cronJobs[o.Key]
	if c == nil {
		c = &CronJob{subject: r.newSubject("cronjob", o.CronJob.Name, o)}
		r.cronJobs[o.Key] = c
	}
	c.CronJob, c.Tally = *o.CronJob, o.Tally
	return c
}

// Indexed reports whether the Job's Pods have completion indexes.
func (j *Job) Indexed() bool { return *j.Spec.CompletionMode == jobctl.Indexed }

// EndTime returns when the Job became Complete or Failed, or zero if it has not.
func (j *Job) EndTime() time.Time {
	if !j.Status.Finished() {
		return time.Time{}
	}
	verdict, _ := j.Status.Verdict()
	return verdict.LastTransitionTime
}

func (r *Runner) markDone(j *Job) {
	if !j.done {
		j.done = true
		r.Reporter.JobDone(j)
	}
}

// setIdle records that a Job's Pods have been stopped without its say.
func (r *Runner) setIdle(j *Job) {
	r.progress.Running -= int64(j.Status.Active + j.Status.Terminating)
	j.Status.Active, j.Status.Ready, j.Status.Terminating = 0, 0, 0
}
