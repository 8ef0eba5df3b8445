package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/examples/jobrun/internal/runner"
	"github.com/jobplan/jobplan/examples/manifest"
	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/jobset"
)

const (
	none  = "<none>"
	unset = "<unset>"
)

// form is a list of fields, shown as kubectl describe does.
type form []field

type field struct {
	name  string
	lines []string
	color color
}

func (f *form) add(name string, lines ...string) { *f = append(*f, field{name: name, lines: lines}) }

// addIf leaves out a field that has nothing to say.
func (f *form) addIf(name, value string) {
	if value != "" {
		f.add(name, value)
	}
}

func (s *screen) writeForm(f form) {
	width := 0
	for _, field := range f {
		width = max(width, len(field.name)+len(":  "))
	}
	s.endLine()
	for _, field := range f {
		label := field.name + ":"
		for _, line := range field.lines {
			s.write(pad(label, width))
			s.paint(field.color, line)
			s.endLine()
			label = ""
		}
	}
}

func pad(text string, width int) string { return text + strings.Repeat(" ", max(0, width-len(text))) }

func (s *screen) describeJob(j *runner.Job, now time.Time) {
	spec, status := &j.Spec, &j.Status
	var f form
	f.add("Name", j.Name)
	f.add("Namespace", j.Namespace)
	f.add("Selector", selectorOf(spec))
	if len(j.Labels) > 0 {
		f.add("Labels", pairs(j.Labels, "=")...)
	} else { // an API server would copy them from the template
		f.add("Labels", pairs(spec.Template.Metadata.Labels, "=")...)
	}
	f.add("Annotations", pairs(j.Annotations, ": ")...)
	f.add("Parallelism", number(spec.Parallelism, ""))
	f.add("Completions", cmp.Or(number(spec.Completions, ""), unset))
	f.add("Completion Mode", string(*spec.CompletionMode))
	f.add("Suspend", strconv.FormatBool(*spec.Suspend))
	f.add("Backoff Limit", number(spec.BackoffLimit, ""))
	f.addIf("Backoff Limit Per Index", number(spec.BackoffLimitPerIndex, ""))
	f.addIf("Max Failed Indexes", number(spec.MaxFailedIndexes, ""))
	f.addIf("TTL Seconds After Finished", number(spec.TTLSecondsAfterFinished, ""))
	f.addIf("Extensions", extensions(spec.Extensions))
	f.addIf("Start Time", date(status.StartTime))
	f.addIf("Completed At", date(status.CompletionTime))
	if status.Is(jobctl.Failed) {
		f.add("Failed At", date(j.EndTime()))
	}
	f.addIf("Duration", duration(j, now))
	f.addIf("Active Deadline Seconds", number(spec.ActiveDeadlineSeconds, "s"))
	f.add("Pods Statuses", fmt.Sprintf("%d Active (%d Ready) / %d Succeeded / %d Failed", status.Active, status.Ready, status.Succeeded, status.Failed))
	if j.Indexed() {
		f.add("Completed Indexes", indexes(status.CompletedIndexes))
	}
	if spec.BackoffLimitPerIndex != nil {
		f.add("Failed Indexes", indexes(status.FailedIndexes))
	}
	if len(j.Labels) > 0 {
		f.add("Pod Labels", pairs(spec.Template.Metadata.Labels, "=")...)
	}
	f.addIf("Deleted", j.Deleted)
	state, c := stateOf(j)
	if verdict, ok := status.Verdict(); ok {
		state += fmt.Sprintf(" (%s): %s", verdict.Reason, verdict.Message)
	} else if j.GivenUp {
		state += " (EndlessRetries): The Job would retry for ever"
	}
	s.writeForm(append(f, field{"Status", []string{state}, c}))
}

func (s *screen) describeCronJob(c *runner.CronJob, now time.Time) {
	spec, status, n := &c.Spec, &c.Status, c.Tally
	var f form
	f.add("Name", c.Name)
	f.add("Namespace", c.Namespace)
	f.add("Labels", pairs(c.Labels, "=")...)
	f.add("Annotations", pairs(c.Annotations, ": ")...)
	f.add("Schedule", spec.Schedule)
	f.add("Time Zone", *cmp.Or(spec.TimeZone, jobctl.Ptr("UTC")))
	f.add("Concurrency Policy", string(spec.ConcurrencyPolicy))
	f.add("Suspend", strconv.FormatBool(*spec.Suspend))
	f.add("Successful Job History Limit", number(spec.SuccessfulJobsHistoryLimit, ""))
	f.add("Failed Job History Limit", number(spec.FailedJobsHistoryLimit, ""))
	f.add("Starting Deadline Seconds", cmp.Or(number(spec.StartingDeadlineSeconds, "s"), unset))
	f.addIf("Extensions", extensions(spec.Extensions))
	f.addIf("Paused", string(status.Paused))
	f.add("Last Schedule Time", cmp.Or(date(status.LastScheduleTime), unset))
	f.addIf("Last Successful Time", date(status.LastSuccessfulTime))
	f.addIf("Last Failure Time", date(status.LastFailureTime))
	f.add("Next Schedule Time", cmp.Or(date(status.NextScheduleTime), none))
	f.add("Runs", fmt.Sprintf("%d Started / %d Active / %d Succeeded / %d Failed / %d Replaced",
		n.Started, len(status.Active), n.Succeeded, n.Failed, n.Replaced))
	f.add("Skipped Ticks", strconv.FormatInt(n.Skipped, 10))
	if len(c.Jobs) == 0 {
		f.add("Jobs", none)
	}
	s.writeForm(f)
	if len(c.Jobs) > 0 {
		s.listJobs(c.Jobs, now)
	}
}

// listJobs writes a table like that of kubectl get jobs.
func (s *screen) listJobs(jobs []*runner.Job, now time.Time) {
	rows := [][]string{{"NAME", "STATUS", "COMPLETIONS", "DURATION"}}
	for _, j := range jobs {
		state, _ := stateOf(j)
		completions := fmt.Sprintf("%d/%s", j.Status.Succeeded, cmp.Or(number(j.Spec.Completions, ""), "1 of "+number(j.Spec.Parallelism, "")))
		rows = append(rows, []string{j.Name, state, completions, cmp.Or(duration(j, now), none)})
	}
	s.writeTable("Jobs:", rows)
}

func (s *screen) writeTable(title string, rows [][]string) {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row[:len(row)-1] {
			widths[i] = max(widths[i], len(cell)+3)
		}
	}
	s.write(title)
	s.endLine()
	for _, row := range rows {
		s.write("  ")
		for i, cell := range row {
			s.write(pad(cell, widths[i]))
		}
		s.endLine()
	}
}

func stateOf(j *runner.Job) (string, color) {
	switch status := &j.Status; {
	case status.Is(jobctl.Complete):
		return string(jobctl.Complete), green
	case status.Is(jobctl.Failed):
		return string(jobctl.Failed), red
	case j.GivenUp:
		return "GivenUp", red
	case status.Is(jobctl.Suspended):
		return string(jobctl.Suspended), yellow
	case status.Active > 0:
		return "Running", yellow
	}
	return "Unfinished", yellow
}

func selectorOf(spec *jobctl.Spec) string {
	selector, err := spec.Selector.Compile()
	if err != nil {
		return err.Error()
	}
	return selector.String()
}

func duration(j *runner.Job, now time.Time) string {
	if j.Status.StartTime.IsZero() {
		return ""
	}
	return runner.Span(cmp.Or(j.EndTime(), now).Sub(j.Status.StartTime))
}

// number returns "" for nil.
func number[T int32 | int64](n *T, unit string) string {
	if n == nil {
		return ""
	}
	return strconv.FormatInt(int64(*n), 10) + unit
}

func date(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC1123Z)
}

// longestValue keeps a summary readable. The JSON report has every value in full.
const longestValue = 200

func abridge(text string) string {
	if len(text) <= longestValue {
		return text
	}
	return strings.ToValidUTF8(text[:longestValue], "") + "..."
}

func indexes(set jobctl.IndexSet) string { return cmp.Or(abridge(set.String()), none) }

// pairs lists labels or annotations, but not the extensions, which have their own field.
func pairs(m map[string]string, separator string) []string {
	var lines []string
	for _, key := range slices.Sorted(maps.Keys(m)) {
		if key != manifest.ExtensionsAnnotation {
			lines = append(lines, key+separator+abridge(m[key]))
		}
	}
	if lines == nil {
		return []string{none}
	}
	return lines
}

func extensions[T jobctl.Extensions | cronctl.Extensions | jobset.Extensions](e T) string {
	text, err := json.Marshal(e)
	if err != nil || string(text) == "{}" {
		return ""
	}
	return abridge(string(text))
}
