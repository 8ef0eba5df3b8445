package report

import (
	"bufio"
	"encoding/json"
	"strconv"
	"sync"
	"time"

	"github.com/jobplan/jobplan/examples/jobrun/internal/runner"
	"github.com/jobplan/jobplan/examples/process"
	"github.com/jobplan/jobplan/jobctl/sim"
)

// JSON writes one document with every Job and Pod, a line for each. Each is written and
// forgotten as soon as it and all before it have ended, which is why a Job's Pods come
// before its status. What Pods print goes aside.
type JSON struct {
	*Text // writes aside

	mu  sync.Mutex
	out *bufio.Writer
	// spool is under out in real time.
	spool *process.Spool
	fail  func(error)
	err   error
	// queue has the Jobs that are not written in full, and open those that are not done.
	queue []*jobEntry
	open  map[string]*jobEntry
	// begun counts the Jobs of which anything is written.
	begun int
}

type jobEntry struct {
	name        string
	scheduledAt time.Time
	indexed     bool
	// job gives way to status, its JSON, once it is done.
	job    *runner.Job
	status []byte

	begun bool
	// pods are those after the first few that are written. live finds them among all.
	pods    []podEntry
	written int
	live    map[string]int
}

type podEntry struct {
	name              string
	created, finished time.Time
	index, exitCode   int32
	exited            bool
}

// NewJSON returns a Reporter of JSON.
func NewJSON(o Options) *JSON {
	r := &JSON{
		Text: NewText(Options{Out: o.Aside, Aside: o.Aside, Virtual: o.Virtual, Fail: func(error) {}}),
		out:  bufio.NewWriterSize(o.Out, flushSize), fail: o.Fail, open: map[string]*jobEntry{},
	}
	if !o.Virtual {
		r.spool = process.NewSpool(o.Out, nil)
		r.out.Reset(r.spool)
	}
	r.write([]byte(`{"jobs":[`))
	return r
}

// Event writes aside what the document cannot say: why work was left undone. If
// that is because the document has no reader, nobody wants to know.
func (r *JSON) Event(e runner.Event) {
	if e.Tone != runner.Unfinished {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.err == nil {
		r.Text.Event(e)
	}
}

// JobAdded gives the Job its place.
func (r *JSON) JobAdded(j *runner.Job) {
	r.mu.Lock()
	defer r.mu.Unlock()
	entry := &jobEntry{name: j.Name, scheduledAt: j.ScheduledAt, job: j, indexed: j.Indexed(), live: map[string]int{}}
	r.queue, r.open[j.UID] = append(r.queue, entry), entry
}

// Pod records a Pod's creation and end.
func (r *JSON) Pod(e sim.Event) {
	if e.Kind != sim.Created && e.Kind != sim.Ended && e.Kind != sim.Disowned {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	entry := r.open[e.UID]
	if entry == nil {
		return
	}
	i, known := entry.live[e.Pod]
	if !known {
		i, entry.pods = entry.written+len(entry.pods), append(entry.pods, podEntry{name: e.Pod, index: e.Index})
	}
	pod := &entry.pods[i-entry.written]
	if e.Kind == sim.Created {
		pod.created, entry.live[e.Pod] = e.Time, i
		return
	}
	pod.finished, pod.exitCode, pod.exited = e.Time, e.ExitCode, e.Kind == sim.Ended && exited(&e)
	delete(entry.live, e.Pod)
	r.advance()
}

// JobDone records the Job's last status.
func (r *JSON) JobDone(j *runner.Job) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.seal(r.open[j.UID])
	r.advance()
}

func (r *JSON) seal(entry *jobEntry) {
	status, err := json.Marshal(&entry.job.Status)
	r.check(err)
	delete(r.open, entry.job.UID)
	entry.status, entry.job, entry.live = status, nil, nil
}

// advance writes all that comes before the first thing that may still change.
func (r *JSON) advance() {
	for ; len(r.queue) > 0; r.queue[0], r.queue = nil, r.queue[1:] {
		entry := r.queue[0]
		if !entry.begun {
			line := append(appendName(r.startLine(r.begun), entry.name), `,"scheduledAt":`...)
			r.write(append(appendTime(line, entry.scheduledAt), `,"pods":[`...))
			entry.begun, r.begun = true, r.begun+1
		}
		for len(entry.pods) > 0 && (entry.job == nil || !entry.pods[0].finished.IsZero()) {
			r.writePod(entry, &entry.pods[0])
			entry.pods, entry.written = entry.pods[1:], entry.written+1
		}
		if entry.job != nil {
			return
		}
		r.write(append(append(append(r.out.AvailableBuffer(), "\n],\"status\":"...), entry.status...), '}'))
	}
}

func (r *JSON) writePod(entry *jobEntry, pod *podEntry) {
	line := appendName(append(r.startLine(entry.written), "  "...), pod.name)
	line = appendNumber(append(line, `,"index":`...), pod.index, entry.indexed)
	line = appendTime(append(line, `,"created":`...), pod.created)
	line = appendTime(append(line, `,"finished":`...), pod.finished)
	line = appendNumber(append(line, `,"exitCode":`...), pod.exitCode, pod.exited)
	r.write(append(line, '}'))
}

// startLine begins the nth element of a list.
func (r *JSON) startLine(n int) []byte {
	line := r.out.AvailableBuffer()
	if n > 0 {
		line = append(line, ',')
	}
	return append(line, '\n')
}

// appendName opens an object. Names are DNS names, with nothing to escape.
func appendName(to []byte, name string) []byte {
	return append(append(append(to, `{"name":"`...), name...), '"')
}

func appendTime(to []byte, t time.Time) []byte {
	if t.IsZero() {
		return append(to, "null"...)
	}
	return append(t.UTC().AppendFormat(append(to, '"'), time.RFC3339Nano), '"')
}

func appendNumber(to []byte, n int32, known bool) []byte {
	if !known {
		return append(to, "null"...)
	}
	return strconv.AppendInt(to, int64(n), 10)
}

func (r *JSON) write(text []byte) {
	_, err := r.out.Write(text)
	r.check(err)
}

func (r *JSON) check(err error) {
	if err != nil && r.err == nil {
		r.err = err
		r.fail(err)
	}
}

// writeOwner writes the nth CronJob or set.
func (r *JSON) writeOwner(n int, name string, status any) {
	text, err := json.Marshal(status)
	r.check(err)
	line := append(appendName(r.startLine(n), name), `,"status":`...)
	r.write(append(append(line, text...), '}'))
}

// Finish writes the Jobs that are left as they stand, and then the CronJobs and the sets.
func (r *JSON) Finish(result runner.Result) error {
	_ = r.Text.Finish(runner.Result{})
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, entry := range r.open {
		r.seal(entry)
	}
	r.advance()
	r.write([]byte("\n],\"cronJobs\":["))
	for i, c := range result.CronJobs {
		r.writeOwner(i, c.Name, &c.Status)
	}
	r.write([]byte("\n],\"jobSets\":["))
	for i, s := range result.JobSets {
		r.writeOwner(i, s.Name, &s.Status)
	}
	r.write([]byte("\n]}\n"))
	r.check(r.out.Flush())
	if r.spool != nil {
		r.check(r.spool.Flush())
	}
	return r.err
}
