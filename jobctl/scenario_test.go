package jobctl_test

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/sim"
)

var update = flag.Bool("update", false, "rewrite the transcripts of the scenarios")

// TestScenarios plays each file in testdata/scenarios, whose README has the format.
func TestScenarios(t *testing.T) {
	files, err := filepath.Glob("testdata/scenarios/*/*.txt")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		t.Run(filepath.Base(filepath.Dir(file))+"/"+strings.TrimSuffix(filepath.Base(file), ".txt"), func(t *testing.T) {
			text, err := os.ReadFile(file)
			require.NoError(t, err)
			const rule = "\n---\n"
			script, want, _ := strings.Cut(strings.ReplaceAll(string(text), "\r\n", "\n"), rule)
			got := play(t, script).transcript.String()
			if *update {
				require.NoError(t, os.WriteFile(file, []byte(script+rule+got), 0o600))
				return
			}
			assert.Equal(t, want, got)
		})
	}
}

// scene is a scenario as it is played. Pods are called slot/attempt in it.
type scene struct {
	*testing.T
	job     jobctl.Job
	earlier jobctl.Status // before the last save that changed it
	cluster *sim.Cluster

	lag, skew time.Duration
	share     *jobctl.Share
	end       time.Time
	fates     []podRule[sim.Fate]
	amends    []podRule[string]
	// hidden and lost hold until when Pods are left out of snapshots, and not created.
	hidden, lost []podRule[time.Time]
	cues         []cue

	downUntil, frozenUntil time.Time
	frozen                 jobctl.Snapshot

	events     []sim.Event
	lastLine   string
	transcript strings.Builder
}

// podRule applies to the Pods whose names match a pattern such as 0/*.
type podRule[T any] struct {
	pattern string
	value   T
}

// lookUp returns the value of the last rule for a Pod.
func lookUp[T any](rules []podRule[T], pod string) (value T) {
	for _, rule := range rules {
		if ok, _ := path.Match(rule.pattern, short(pod)); ok || rule.pattern == "*" {
			value = rule.value
		}
	}
	return value
}

var plannedName = regexp.MustCompile(`job-(\d+)-\w{6}-(\d+)`)

func short(text string) string { return plannedName.ReplaceAllString(text, "$1/$2") }

type cue struct {
	when    time.Time
	command string
}

// play runs a script until nothing more can happen.
func play(t *testing.T, script string) *scene {
	s := &scene{T: t, end: at(86400)}
	s.cluster = sim.New(noon, func(run sim.Run) sim.Fate { return lookUp(s.fates, run.Pod.Name) })
	s.fates = []podRule[sim.Fate]{{"*", sim.Fate{Duration: sim.Forever}}}
	s.cluster.OnEvent = func(e sim.Event) {
		s.events = append(s.events, e)
		if e.Kind == sim.Ended || e.Kind == sim.Restarted || e.Kind == sim.Disowned || e.Reason == sim.ReasonEvicted {
			s.say("  %s", e)
		}
	}
	for line := range strings.Lines(script) {
		line = strings.TrimSpace(line)
		if line != "" && line[0] != '#' {
			s.obey(line)
		}
	}

	for {
		for len(s.cues) > 0 && !s.cues[0].when.After(s.cluster.Now()) {
			command := s.cues[0].command
			s.cues = s.cues[1:]
			s.say("  %s", command)
			s.obey(command)
		}
		var wake time.Time
		if !s.cluster.Now().Before(s.downUntil) {
			wake = s.settle()
		}
		next, ok := s.next(wake)
		if !ok {
			return s
		}
		s.cluster.Advance(next)
	}
}

// next returns the first time to come at which anything may change.
func (s *scene) next(wake time.Time) (time.Time, bool) {
	change, _ := s.cluster.Next()
	times := []time.Time{wake.Add(-s.skew), change, s.downUntil, s.frozenUntil}
	for _, c := range s.cues {
		times = append(times, c.when)
	}
	for _, rule := range slices.Concat(s.hidden, s.lost) {
		times = append(times, rule.value)
	}
	times = slices.DeleteFunc(times, func(t time.Time) bool {
		return (!t.After(s.cluster.Now()) && !t.Equal(change)) || t.IsZero() || t.After(s.end)
	})
	if len(times) == 0 {
		return time.Time{}, false
	}
	return slices.MinFunc(times, time.Time.Compare), true
}

// settle steps until a plan brings nothing new, and returns when to wake. The status
// goes through JSON every time, so each step is also a restart of the controller.
func (s *scene) settle() time.Time {
	for range 100 {
		plan, err := jobctl.Reconcile(s.job, s.observe())
		require.NoError(s, err)
		if plan.Changed {
			s.earlier, s.job.Status = s.job.Status, reloaded(s, plan.Status)
		}
		s.describe("", plan)
		before := len(s.events)
		creations := slices.DeleteFunc(plan.Create, func(c jobctl.Creation) bool { return s.during(s.lost, c.Name) })
		require.NoError(s, s.cluster.Delete(s.Context(), s.job, plan.Delete))
		require.NoError(s, s.cluster.Create(s.Context(), s.job, creations))
		require.NoError(s, s.cluster.Release(s.Context(), s.job, plan.Release))
		if !plan.Changed && len(s.events) == before {
			return plan.Wake
		}
	}
	require.FailNow(s, "the plans do not come to rest", s.transcript.String())
	return time.Time{}
}

func (s *scene) during(rules []podRule[time.Time], pod string) bool {
	return s.cluster.Now().Before(lookUp(rules, pod))
}

func (s *scene) observe() jobctl.Snapshot {
	snapshot, err := s.cluster.Observe(s.Context(), s.job)
	require.NoError(s, err)
	if s.cluster.Now().Before(s.frozenUntil) {
		snapshot = s.frozen
	}
	for _, list := range []*[]jobctl.Pod{&snapshot.Running, &snapshot.Succeeded, &snapshot.Failed} {
		*list = slices.DeleteFunc(slices.Clone(*list), func(p jobctl.Pod) bool { return s.during(s.hidden, p.Name) })
		for i := range *list {
			pod := &(*list)[i]
			pod.Containers = slices.Clone(pod.Containers)
			require.NoError(s, json.Unmarshal([]byte(cmp.Or(lookUp(s.amends, pod.Name), "{}")), pod))
		}
	}
	snapshot.Now, snapshot.Lag, snapshot.Share = s.cluster.Now().Add(s.skew), s.lag, s.share
	return snapshot
}

// obey carries out one line of a script.
func (s *scene) obey(line string) {
	command, rest, _ := strings.Cut(line, " ")
	first, tail, _ := strings.Cut(rest, " ")
	after := func(d string) time.Time { return s.cluster.Now().Add(s.duration(d)) }
	var err error
	switch command {
	case "spec":
		s.job = jobOf(s, rest)
	case "stored":
		require.NoError(s, json.Unmarshal([]byte("{"+rest+"}"), &s.job.Spec))
	case "lag":
		s.lag = s.duration(rest)
	case "share":
		s.share = &jobctl.Share{Pods: int(s.number(first)), Preempt: tail == "preempt"}
	case "cancel":
		s.job = s.job.Cancel(rest)
	case "until":
		s.end = after(rest)
	case "pod":
		s.fates = append(s.fates, podRule[sim.Fate]{first, s.fate(tail)})
	case "at":
		s.cues = append(s.cues, cue{after(first), tail})
	case "edit":
		spec := reloaded(s, s.job.Spec)
		require.NoError(s, json.Unmarshal([]byte("{"+rest+"}"), &spec))
		s.job, err = s.job.Update(spec)
	case "amend":
		s.amends = append(s.amends, podRule[string]{first, "{" + tail + "}"})
	case "hide":
		s.hidden = append(s.hidden, podRule[time.Time]{first, after(tail)})
	case "lose":
		s.lost = append(s.lost, podRule[time.Time]{first, after(tail)})
	case "freeze":
		s.frozen, s.frozenUntil = s.observe(), after(rest)
	case "down":
		s.downUntil = after(rest)
	case "clock":
		s.skew += s.duration(rest)
	case "appear":
		c := jobctl.Creation{Name: first, Slot: -1}
		if tail != "" {
			c.Slot = s.number(tail)
		}
		if slot, attempt, planned := strings.Cut(first, "/"); planned {
			c.Slot, c.Attempt = s.number(slot), s.number(attempt)
		}
		err = s.cluster.Create(s.Context(), s.job, []jobctl.Creation{c})
	case "stale":
		job := s.job
		job.Status = s.earlier
		plan, err := jobctl.Reconcile(job, s.observe())
		if err != nil {
			s.say("on the earlier status: %v", err)
			return
		}
		s.describe("on the earlier status: ", plan)
	case "recreate":
		s.job.UID += "-again"
		s.lastLine = ""
	case "delete":
		s.job.Deleting = true
	default:
		require.FailNow(s, "unknown command", line)
	}
	require.NoError(s, err, line)
}

func (s *scene) fate(text string) (fate sim.Fate) {
	mishaps := map[string]sim.Mishap{
		"evicted": sim.Evicted, "lost": sim.Lost, "orphaned": sim.Orphaned, "refused": sim.Refused, "name-taken": sim.NameTaken,
		"preempted": sim.Preempted,
	}
	for _, word := range strings.Fields(text) {
		switch key, value, _ := strings.Cut(word, "="); key {
		case "exit":
			fate.ExitCode = s.number(value)
		case "container":
			fate.Container = value
		case "pending":
			fate.Pending = s.duration(value)
		case "stopping":
			fate.Stopping = s.duration(value)
		case "graceful":
			fate.Graceful = true
		default:
			fate.Mishap = mishaps[word]
			if fate.Mishap == 0 {
				fate.Duration = s.duration(word)
			}
		}
	}
	return fate
}

func (s *scene) duration(text string) time.Duration {
	if text == "forever" {
		return sim.Forever
	}
	d, err := time.ParseDuration(text)
	require.NoError(s, err)
	return d
}

func (s *scene) number(text string) int32 {
	n, err := strconv.ParseInt(text, 10, 32)
	require.NoError(s, err)
	return int32(n)
}

func (s *scene) say(format string, args ...any) {
	fmt.Fprintf(&s.transcript, "%5s %s\n", seconds(s.cluster.Now()), short(fmt.Sprintf(format, args...)))
}

func seconds(t time.Time) string { return strconv.FormatInt(t.Unix()-noon.Unix(), 10) + "s" }

// describe adds a plan and its status to the transcript, unless they say nothing new.
func (s *scene) describe(prefix string, plan jobctl.Plan) {
	var facts []string
	add := func(applies bool, name string, value any) {
		if applies {
			facts = append(facts, fmt.Sprint(name, "=", value))
		}
	}
	status := plan.Status
	add(status.Active > 0, "active", status.Active)
	add(status.Ready != status.Active, "ready", status.Ready)
	add(status.Terminating > 0, "terminating", status.Terminating)
	add(s.share != nil, "demand", plan.Demand)
	add(status.Succeeded > 0, "succeeded", status.Succeeded)
	add(status.Failed > 0, "failed", status.Failed)
	add(!status.CompletedIndexes.IsZero(), "completedIndexes", status.CompletedIndexes)
	add(!status.FailedIndexes.IsZero(), "failedIndexes", status.FailedIndexes)
	add(len(plan.Transitions) > 0 && !status.StartTime.IsZero(), "start", seconds(status.StartTime))
	add(len(plan.Transitions) > 0 && !status.CompletionTime.IsZero(), "completion", seconds(status.CompletionTime))

	render := func(p jobctl.Plan) string {
		text := strings.ReplaceAll(p.String(), p.Wake.Format(time.RFC3339Nano), seconds(p.Wake))
		return strings.ReplaceAll(text, "\n", ", ")
	}
	line := prefix + render(plan) + " [" + strings.Join(facts, " ") + "]"
	quiet := len(plan.Transitions)+len(plan.Delete)+len(plan.Create)+len(plan.Release) == 0
	if line != s.lastLine && (plan.Changed || !quiet || plan.Expired || prefix != "") {
		s.say("%s", line)
	}
	s.lastLine = line
}
