package report

import (
	"context"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/jobplan/jobplan/examples/jobrun/internal/runner"
	"github.com/jobplan/jobplan/examples/process"
	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/sim"
)

// Reporter is an runner.Reporter that has the last word.
type Reporter interface {
	runner.Reporter
	// Finish writes the result and all that is left, and returns the first error in writing.
	Finish(runner.Result) error
}

// Options say where a report goes.
type Options struct {
	// Out takes the report, and Aside the notes.
	Out, Aside io.Writer
	Style
	// Virtual says that time does not pass by itself.
	Virtual bool
	// Fail is told at once when Out takes no more.
	Fail func(error)
}

// Text writes a line for each event, and then a summary. Only a Pod's output starts
// with a bracket, and only events start with a time.
type Text struct {
	screen
	aside   io.Writer
	virtual bool
	// In real time, out and aside are these, so that no reader can hold up the run.
	outSpool, asideSpool *process.Spool
	// stopping has the Pods that were told to stop, and have not ended.
	stopping map[string]bool

	// On a terminal alone.
	progress runner.Progress
	timeline *timeline
}

// NewText returns a Reporter of text.
func NewText(o Options) *Text {
	t := &Text{screen: screen{Style: o.Style, out: o.Out, fail: o.Fail}, aside: o.Aside, virtual: o.Virtual}
	t.stopping = map[string]bool{}
	if o.Width != nil {
		t.timeline = newTimeline()
	}
	if !o.Virtual {
		t.outSpool, t.asideSpool = process.NewSpool(o.Out, o.Fail), process.NewSpool(o.Aside, nil)
		if samePlace(o.Out, o.Aside) {
			t.asideSpool = t.outSpool // or a note could land in the middle of a line
		}
		t.out, t.aside = t.outSpool, t.asideSpool
	}
	return t
}

func samePlace(a, b io.Writer) bool {
	fileA, _ := a.(*os.File)
	fileB, _ := b.(*os.File)
	infoA, _ := fileA.Stat() // SameFile is false for what is no file
	infoB, _ := fileB.Stat()
	return a == b || os.SameFile(infoA, infoB)
}

// Pace waits while the reader of the Pods' output is far behind.
func (t *Text) Pace(ctx context.Context) { t.outSpool.Pace(ctx) }

// JobAdded tells the timeline the Job's role, if it has one. The Job's own events follow.
func (t *Text) JobAdded(j *runner.Job) {
	if t.timeline != nil && j.Set != nil {
		t.Lock()
		defer t.Unlock()
		t.timeline.assign(j.UID, j.Set.Label()+", role "+j.Role)
	}
}

// JobDone does nothing.
func (*Text) JobDone(*runner.Job) {}

var toneColors = [...]color{runner.Good: green, runner.Bad: red, runner.Waiting: yellow, runner.Unfinished: yellow}

// Event writes a line.
func (t *Text) Event(e runner.Event) {
	t.Lock()
	defer t.Unlock()
	t.writeTime(e.Time)
	if e.Object != "" {
		t.paint(bold, e.Object, " ")
	}
	if e.Reason != "" {
		t.paint(toneColors[e.Tone], e.What, " (", e.Reason, ")")
	} else {
		t.paint(toneColors[e.Tone], e.What)
	}
	if e.Detail != "" {
		t.paint(plain, ": ", e.Detail)
	}
	t.endLine()
}

// Pod writes a line, unless the Pod has only started.
func (t *Text) Pod(e sim.Event) {
	if e.Kind == sim.Started {
		return
	}
	t.Lock()
	defer t.Unlock()
	if t.timeline != nil {
		t.timeline.add(&e)
	}
	t.writeTime(e.Time)
	t.paint(plain, "pod/", e.Pod, " ")
	stopping := t.stopping[e.Pod]
	if e.Kind == sim.Deleted {
		t.stopping[e.Pod] = true
	} else if stopping {
		delete(t.stopping, e.Pod)
	}
	switch {
	case e.Kind == sim.Created:
		t.write("created")
	case e.Kind == sim.Restarted:
		t.paint(yellow, "restarted (", e.Container, " exited with ", strconv.Itoa(int(e.ExitCode)), ")")
	case e.Kind == sim.Deleted && e.Force:
		t.paint(yellow, "killed (", string(e.Reason), ")")
	case e.Kind == sim.Deleted:
		t.paint(yellow, "stopping (", string(e.Reason), ")")
	case e.Kind == sim.Disowned && e.Condition == jobctl.PodLost:
		t.paint(yellow, "lost (an earlier jobrun died before seeing it end; this counts as no failure)")
	case e.Kind == sim.Disowned:
		t.paint(yellow, "interrupted")
	case stopping && exited(&e):
		t.paint(yellow, "stopped (exit code ", strconv.Itoa(int(e.ExitCode)), ")")
	case stopping:
		t.paint(yellow, "stopped")
	case !e.Failed:
		t.paint(green, "succeeded")
	case e.Condition != "":
		t.paint(red, "failed (", string(e.Condition), ")")
	case exited(&e):
		t.paint(red, "failed (exit code ", strconv.Itoa(int(e.ExitCode)), ")")
	default:
		t.paint(red, "failed")
	}
	t.endLine()
}

// exited reports whether an Ended event has an exit code.
func exited(e *sim.Event) bool { return e.Container != "" || e.ExitCode != 0 || !e.Failed }

// Output writes a line of a Pod's behind its name.
func (t *Text) Output(line process.Line) {
	t.Lock()
	defer t.Unlock()
	if line.Notice {
		t.writeTime(time.Now())
		t.paint(plain, "pod/", line.Pod, " ")
		if line.Container != "" {
			t.paint(yellow, line.Container, ": ")
		}
		t.paint(yellow, line.Text)
	} else {
		t.paint(cyan, "[", line.Pod, "/", line.Container, "]")
		t.paint(plain, " ", line.Text)
	}
	t.endLine()
}

// Note writes a line aside, in its place among the others if both go to one terminal.
func (t *Text) Note(text string) {
	t.Lock()
	defer t.Unlock()
	footer := t.footer
	t.hideFooter()
	WriteNote(t.aside, text)
	t.footer = footer
}

// WriteNote writes a line of jobrun's own. If that fails, there is nowhere left to say so.
func WriteNote(w io.Writer, text string) {
	_, _ = w.Write(append(AppendSafe([]byte("jobrun: "), text), '\n'))
}

// Progress updates the progress line.
func (t *Text) Progress(p runner.Progress) {
	if t.Width == nil {
		return
	}
	t.Lock()
	defer t.Unlock()
	t.progress = p
	if t.footer == nil {
		t.footer = t.progressLine
	}
	t.flushSoon(flushDelay)
}

// progressLine returns the fullest wording that fits, or else the shortest.
func (t *Text) progressLine() string {
	p := &t.progress
	counts := strconv.FormatInt(p.Succeeded, 10)
	if p.Wanted > 0 {
		counts += "/" + strconv.FormatInt(p.Wanted, 10)
	}
	counts += fmt.Sprintf(" succeeded, %d running, %d failed", p.Running, p.Failed)
	wordings := []string{counts}
	if p.Reason != "" {
		until, left := t.until()
		wordings = []string{
			counts + " | waits for " + p.Reason + until + left + " | " + p.Object,
			counts + " | waits for " + p.Reason + until + left,
			counts + " | " + p.Reason + until + left,
			counts + " | " + p.Reason + until,
			counts + " | " + p.Reason + left,
		}
	}
	width := t.footerWidth()
	for _, line := range wordings {
		if len(line) <= width {
			return line
		}
	}
	return briefly.Replace(wordings[len(wordings)-1])
}

var briefly = strings.NewReplacer("succeeded", "ok", "running", "run", "failed", "fail")

// until words the end of the wait and the time that is left, if they are known.
func (t *Text) until() (until, left string) {
	p := &t.progress
	if p.Until.IsZero() {
		return "", ""
	}
	now, layout := time.Now(), "15:04:05Z"
	if t.virtual {
		now = p.Now
	}
	d := max(0, p.Until.Sub(now)+time.Second-1).Truncate(time.Second)
	if d >= 24*time.Hour {
		layout = time.RFC3339
	}
	return " until " + p.Until.UTC().Format(layout), " (" + runner.Span(d) + ")"
}

// Finish describes each object of the manifests, and on a terminal draws the timeline.
func (t *Text) Finish(result runner.Result) error {
	t.Lock()
	defer t.Unlock()
	t.footer = nil
	for _, j := range result.Jobs {
		t.describeJob(j, result.Now)
	}
	for _, c := range result.CronJobs {
		t.describeCronJob(c, result.Now)
	}
	for _, s := range result.JobSets {
		t.describeJobSet(s, result.Now)
	}
	if t.timeline != nil {
		t.timeline.draw(&t.screen, result.Now)
	}
	t.flush()
	if t.virtual {
		return t.err
	}
	_ = t.asideSpool.Flush() // there is nowhere to say that it failed
	return t.outSpool.Flush()
}
