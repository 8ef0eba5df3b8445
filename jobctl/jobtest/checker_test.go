package jobtest_test

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/internal/flagset"
	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/jobtest"
	"github.com/jobplan/jobplan/jobctl/sim"
)

// parseSpec reads the fields of a spec, in JSON with single quotes.
func parseSpec(t *testing.T, fields string) *jobctl.Spec {
	var spec jobctl.Spec
	require.NoError(t, json.Unmarshal([]byte("{"+strings.ReplaceAll(fields, "'", `"`)+"}"), &spec))
	return &spec
}

// parseEvents reads events such as "10 ended a1 42", between semicolons. The first word
// is the time in seconds, and a digit in a Pod's name is its index.
func parseEvents(t *testing.T, text string) (events []sim.Event) {
	number := func(word string) int32 {
		n, _ := strconv.Atoi(word)
		return int32(n)
	}
	for line := range strings.SplitSeq(text, ";") {
		words := append(strings.Fields(line), "", "")
		e := sim.Event{Time: start.Add(time.Duration(number(words[0])) * time.Second), Kind: sim.Kind(words[1])}
		switch first, second := words[2], words[3]; e.Kind {
		case "removed":
			e.Kind = sim.JobDeleted
		case sim.Edited, sim.Faulted:
			e.Spec = parseSpec(t, first)
		case sim.Shared:
			e.Share = &jobctl.Share{Pods: int(number(first)), Preempt: second == "preempt"}
		case "preempted":
			e.Kind, e.Pod, e.Preempted = sim.Deleted, first, true
		case sim.Counted:
			e.Successes, e.Failures = number(first), number(second)
		case sim.Judged, sim.Finished:
			e.Failed, e.Reason = first == "failed", jobctl.Reason(second)
		case sim.Ended:
			e.Pod, e.ExitCode, e.Failed = first, number(second), number(second) != 0
		default:
			e.Pod, e.Index, e.Reason = first, number(first[1:]), jobctl.Reason(second)
		}
		events = append(events, e)
	}
	return events
}

const (
	two      = "'parallelism':2,'completions':2"
	indexed  = two + ",'completionMode':'Indexed'"
	perIndex = indexed + ",'backoffLimitPerIndex':0"
	on42     = "'podFailurePolicy':{'rules':[{'onExitCodes':{'operator':'In','values':[42]},'action':"
)

// Each history breaks its invariant with its last event. With that event mended, it
// breaks none.
var breaches = []struct {
	invariant                         jobtest.Invariant
	name, spec, before, broken, sound string
}{
	{jobtest.StartedOnce, "a name comes back", "", "0 created a; 1 ended a 1", "11 created a", "11 created b"},

	{jobtest.CountedOnce, "a success twice", two, "0 created a; 0 created b; 1 ended a", "1 counted 2 0", "1 counted 1 0"},
	{jobtest.CountedOnce, "a failure twice", two, "0 created a; 0 created b; 1 ended a 1", "1 counted 0 2", "1 counted 0 1"},
	{jobtest.CountedOnce, "a Pod as both", "", "0 created a; 1 deleted a; 2 ended a", "2 counted 1 1", "2 counted 0 1"},
	{jobtest.CountedOnce, "an index twice", indexed, "0 created a0; 0 adopted b0; 1 ended a0; 1 ended b0", "1 counted 2 0", "1 counted 1 0"},
	{jobtest.CountedOnce, "a count falls", "", "0 created a; 1 deleted a; 1 counted 0 1", "2 counted 0 0", "2 counted 0 1"},
	{jobtest.CountedOnce, "a surplus Pod", "", "0 created a; 1 deleted a Surplus; 2 ended a 143", "2 counted 0 1", "2 counted 0 0"},
	{jobtest.CountedOnce, "an ignored failure", on42 + "'Ignore'}]}", "0 created a; 1 ended a 42", "1 counted 0 1", "1 counted 0 0"},

	{jobtest.NoneMissed, "a success", two, "0 created a; 1 ended a", "1 counted 0 0", "1 counted 1 0"},
	{jobtest.NoneMissed, "a failure", "", "0 created a; 1 ended a 1", "1 counted 0 0", "1 counted 0 1"},

	{jobtest.Parallelism, "one too many", "'completions':5", "0 created a", "0 created b", "0 deleted a; 0 created b"},
	{jobtest.Parallelism, "beside a terminating Pod", "'completions':5,'podReplacementPolicy':'Failed'", "0 created a; 1 deleted a", "20 created b", "2 ended a 1; 20 created b"},
	{jobtest.Parallelism, "beside an adopted Pod", "'completions':5", "0 adopted a", "1 created b", "1 ended a; 1 created b"},
	{jobtest.Parallelism, "while suspended", "'suspend':true", "0 counted 0 0", "1 created a", "1 edited; 1 created a"},
	{jobtest.Parallelism, "for a deleted Job", "", "0 removed", "1 created a", "1 counted 0 0"},
	{jobtest.Parallelism, "a surplus is left", two, "0 created a; 0 created b; 1 edited 'completions':2", "9 ended a", "1 deleted b Surplus; 9 ended a"},

	{jobtest.Completions, "more than is left", two, "0 created a; 0 created b; 1 ended a", "1 created c", "1 counted 1 0"},
	{jobtest.Completions, "a drained queue", "'parallelism':2", "0 created a; 0 created b; 1 ended a", "1 created c", "1 counted 1 0"},
	{jobtest.Completions, "an index that has succeeded", indexed, "0 created a0; 1 ended a0", "1 created b0", "1 created b1"},
	{jobtest.Completions, "a success rule is met", indexed + ",'successPolicy':{'rules':[{'succeededCount':1}]}", "0 created a0; 1 ended a0", "1 created b1", "1 judged ok"},
	{jobtest.Completions, "an index out of range", indexed, "0 created a0", "0 created b2", "0 created b1"},
	{jobtest.Completions, "an index that is not chosen", indexed + ",'extensions':{'indexes':'1'}", "0 counted 0 0", "0 created a0", "0 created a1"},

	{jobtest.OnePerIndex, "two for an index", indexed, "0 created a0", "0 created b0", "0 created b1"},

	{jobtest.BackoffLimit, "a retry too many", "'backoffLimit':0", "0 created a; 1 ended a 1", "11 created b", "11 finished failed"},
	{jobtest.BackoffLimit, "a retry of a failed index", perIndex, "0 created a0; 1 ended a0 1", "11 created b0", "1 created b1"},
	{jobtest.BackoffLimit, "too many failed indexes", perIndex + ",'maxFailedIndexes':0", "0 created a0; 1 ended a0 1", "1 created b1", "1 judged failed MaxFailedIndexesExceeded"},
	{jobtest.BackoffLimit, "a retry after FailJob", on42 + "'FailJob'}]}", "0 created a; 1 ended a 42", "11 created b", "11 finished failed PodFailurePolicy"},
	{jobtest.BackoffLimit, "too many are counted", "'backoffLimit':0", "0 created a; 1 deleted a; 1 created b; 2 deleted b", "2 counted 0 2", "2 counted 0 1"},

	{jobtest.RetryDelay, "at once", "", "0 created a; 1 ended a 1", "1 created b", "11 created b"},
	{jobtest.RetryDelay, "without doubling", "", "0 created a; 1 ended a 1; 11 created b; 12 ended b 1", "31 created c", "32 created c"},
	{jobtest.RetryDelay, "off the Job's own curve", "'extensions':{'backoff':{'baseSeconds':60,'jitterPercent':50}}", "0 created a; 1 ended a 1", "30 created b", "31 created b"},
	{jobtest.RetryDelay, "of one index", indexed + ",'backoffLimitPerIndex':1", "0 created a0; 1 ended a0 1; 1 created b1", "10 created c0", "11 created c0"},

	{jobtest.Deadline, "no verdict", "'activeDeadlineSeconds':60", "0 created a", "61 ended a", "60 judged failed DeadlineExceeded; 61 ended a"},
	{jobtest.Deadline, "a late Pod", "'activeDeadlineSeconds':60", "0 counted 0 0; 1 faulted", "60 created a", "59 created a"},

	{jobtest.Timeouts, "pending", "'extensions':{'pendingTimeoutSeconds':9}", "0 created a", "8 deleted a PendingTimeout", "9 deleted a PendingTimeout"},
	{jobtest.Timeouts, "running", "'extensions':{'runTimeoutSeconds':9}", "0 created a; 5 started a", "13 deleted a RunTimeout", "14 deleted a RunTimeout"},
	{jobtest.Timeouts, "terminating", "'extensions':{'terminatingTimeoutSeconds':9}", "0 created a; 5 deleted a", "13 deleted a TerminatingTimeout", "14 deleted a TerminatingTimeout"},
	{jobtest.Timeouts, "unless by a stale spec", "'extensions':{'terminatingTimeoutSeconds':9}", "0 created a; 5 deleted a", "7 deleted a TerminatingTimeout", "7 faulted 'extensions':{'terminatingTimeoutSeconds':2}; 7 deleted a TerminatingTimeout"},

	{jobtest.JustVerdict, "complete too soon", two, "0 created a; 1 ended a", "1 finished ok", "1 created b; 2 ended b; 2 finished ok"},
	{jobtest.JustVerdict, "a queue is still at work", "'parallelism':2", "0 created a; 0 created b; 1 ended a", "1 judged ok", "2 ended b 1; 2 judged ok"},
	{jobtest.JustVerdict, "failed too soon", "'backoffLimit':1", "0 created a; 1 ended a 1", "1 finished failed", "11 created b; 12 ended b 1; 12 finished failed"},
	{jobtest.JustVerdict, "the wrong reason", "'backoffLimit':0", "0 created a; 1 ended a 1", "1 judged failed DeadlineExceeded", "1 judged failed BackoffLimitExceeded"},
	{jobtest.JustVerdict, "success over failure", "'parallelism':2,'backoffLimit':0", "0 created a; 0 created b; 1 ended a; 1 ended b 1", "1 judged ok", "1 judged failed"},
	{jobtest.JustVerdict, "the wrong index", indexed + ",'successPolicy':{'rules':[{'succeededIndexes':'1'}]}", "0 created a0; 0 created b1", "1 ended a0; 1 judged ok", "1 ended b1; 1 judged ok SuccessPolicy"},
	{jobtest.JustVerdict, "indexes still to run", perIndex, "0 created a0; 0 created b1; 1 ended a0 1", "1 judged failed", "2 ended b1; 2 judged failed FailedIndexes"},
	{jobtest.JustVerdict, "a deadline across a suspension", "'activeDeadlineSeconds':60,'suspend':true", "0 counted 0 0; 50 edited 'activeDeadlineSeconds':60", "60 judged failed", "110 judged failed"},

	{jobtest.Finality, "the verdict changes", "'activeDeadlineSeconds':5", "0 created a; 5 ended a; 5 judged failed", "5 finished ok", "5 finished failed"},
	{jobtest.Finality, "a Pod after the verdict", "'activeDeadlineSeconds':5", "0 counted 0 0; 5 judged failed", "5 created a", "5 finished failed"},
	{jobtest.Finality, "a Pod outlives the Job", "'activeDeadlineSeconds':5", "0 created a; 5 deleted a", "5 finished failed", "5 judged failed; 6 ended a 143; 6 finished failed"},

	{jobtest.CountedOnce, "a pre-empted Pod", "", "0 created a; 1 preempted a; 2 ended a 143", "2 counted 0 1", "2 counted 0 0"},
	{jobtest.JustVerdict, "a stop is ignored", "'extensions':{'stop':{}}", "0 counted 0 0", "1 counted 0 0", "0 judged failed Stopped"},
	{jobtest.Deadline, "the total starts afresh", "'extensions':{'totalRunSeconds':60}",
		"0 created a; 50 edited 'suspend':true; 50 deleted a JobSuspended; 50 ended a 1; 90 edited 'extensions':{'totalRunSeconds':60}", "100 created b", "99 created b"},

	{jobtest.WithinShare, "a Pod too many", two, "0 shared 1; 0 created a", "0 created b", "0 shared 2; 0 created b"},
	{jobtest.WithinShare, "a stopping Pod's place", two, "0 shared 1; 0 created a; 1 preempted a", "1 created b", "2 ended a 143; 2 created b"},
	{jobtest.WithinShare, "half a gang", two + ",'extensions':{'minParallelism':2}", "0 shared 1", "0 created a", "0 shared 2; 0 created a"},
	{jobtest.WithinShare, "a Pod is not pre-empted", "", "0 created a; 1 shared 0 preempt; 1 counted 0 0", "2 counted 0 0", "1 deleted a Preempted; 2 counted 0 0"},

	{jobtest.KeepsBusy, "a Pod too few", two, "0 created a", "5 ended a", "0 created b; 5 ended a"},
	{jobtest.KeepsBusy, "a long delay", "", "0 created a; 1 ended a 1", "12 created b", "11 created b"},
	{jobtest.KeepsBusy, "a delay after pre-emption", "", "0 created a; 1 preempted a", "11 created b", "1 created b"},

	{jobtest.AllReleased, "a Pod is kept", "", "0 created a; 1 ended a", "1 finished ok", "1 finished ok; 1 released a"},

	{jobtest.Ends, "the Job stalls", "", "0 created a; 1 ended a 1", "1 released a", "1 released a; 1 edited 'suspend':true"},
	{jobtest.Ends, "a Pod is left", "", "0 created a; 1 removed", "1 released a", "1 released a; 2 ended a"},
}

func TestCheckerNamesEachInvariant(t *testing.T) {
	var tested jobtest.Invariant
	for _, c := range breaches {
		tested |= c.invariant
		t.Run(c.invariant.String()+"/"+c.name, func(t *testing.T) {
			checker := jobtest.Checker{Spec: *parseSpec(t, c.spec), Invariants: jobtest.Safety | c.invariant}
			events := parseEvents(t, c.before+";"+c.broken)
			var violation *jobtest.Violation
			require.ErrorAs(t, checker.Check(events), &violation)
			assert.Equal(t, c.invariant, violation.Invariant, violation.Detail)
			assert.Equal(t, len(events)-1, violation.Position)
			assert.Equal(t, events[len(events)-1], violation.Event)
			require.ErrorContains(t, violation, c.invariant.String()+" is broken")

			require.NoError(t, checker.Check(parseEvents(t, c.before+";"+c.sound)))
			checker.Invariants = jobtest.Safety &^ c.invariant
			if err := checker.Check(events); err != nil {
				assert.NotContains(t, err.Error(), c.invariant.String()+" is broken", "although it is not chosen")
			}
		})
	}
	for invariant := range flagset.Each(jobtest.AllInvariants &^ tested) {
		t.Errorf("nothing breaks %v", invariant)
	}
}

func TestCheckerAllowsForLag(t *testing.T) {
	checker := jobtest.Checker{Spec: *parseSpec(t, two), Invariants: jobtest.Safety, Lag: 5 * time.Second}
	require.NoError(t, checker.Check(parseEvents(t, "0 created a; 1 ended a; 5 counted 0 0")))
	require.ErrorContains(t, checker.Check(parseEvents(t, "0 created a; 1 ended a; 6 counted 0 0")), "NoneMissed")
}

func TestNoDeadlineComesInACentury(t *testing.T) {
	inACentury := func(text string) []sim.Event {
		events := parseEvents(t, text)
		events[len(events)-1].Time = start.AddDate(100, 0, 0)
		return events
	}
	for _, deadline := range []string{"", ", 'activeDeadlineSeconds': 9223372036854775807"} {
		checker := jobtest.Checker{Spec: *parseSpec(t, two+deadline), Invariants: jobtest.Deadline | jobtest.JustVerdict}
		require.NoError(t, checker.Check(inACentury("0 created a; 1 created b")))
		require.ErrorContains(t, checker.Check(inACentury("0 created a; 1 judged failed DeadlineExceeded")), "JustVerdict")
	}
}

func TestCheckerRefusesNonsense(t *testing.T) {
	for events, want := range map[string]string{
		"0 ended a":                         "event 0 (a ended) is about a Pod that was neither created nor adopted",
		"0 created a; 1 ended a; 2 ended a": "event 2 (a ended) is about a Pod that has ended",
		"1 created a; 0 ended a":            "event 1 (a ended) is earlier than the one before it",
		"0 exploded a":                      "event 0 (a exploded) is of an unknown kind",
	} {
		require.EqualError(t, jobtest.Checker{}.Check(parseEvents(t, events)), "jobtest: "+want)
	}
	require.ErrorContains(t, jobtest.Checker{}.Check([]sim.Event{{Kind: sim.Edited}}), "has no Spec")
	require.ErrorContains(t, jobtest.Checker{Lag: -1}.Check(nil), "Lag is negative")
	require.ErrorContains(t, jobtest.Checker{}.Check(nil), "Ends is broken")
}

func TestCountsMayComeBeforeTheVerdictThatWasSavedWithThem(t *testing.T) {
	checker := jobtest.Checker{Spec: *parseSpec(t, "'activeDeadlineSeconds':5"), Invariants: jobtest.Safety}
	require.NoError(t, checker.Check(parseEvents(t, "0 created a; 5 counted 0 1; 5 judged failed")))
	require.ErrorContains(t, checker.Check(parseEvents(t, "0 created a; 4 counted 0 1; 5 judged failed")), "CountedOnce")
}

func TestEachJobIsJudgedAlone(t *testing.T) {
	events := parseEvents(t, "0 created a; 0 edited "+two+"; 0 created b; 0 created c; 0 created d")
	for i, uid := range []string{"one", "two", "two", "two", "one"} {
		events[i].UID = uid
	}
	checker := jobtest.Checker{Invariants: jobtest.Safety}
	require.NoError(t, checker.Check(events[:4]))
	var violation *jobtest.Violation
	require.ErrorAs(t, checker.Check(events), &violation)
	assert.Equal(t, 4, violation.Position)
}

func TestAPodThatWasJustAdoptedCanLeaveAGangNoRoom(t *testing.T) {
	checker := jobtest.Checker{Spec: *parseSpec(t, "'parallelism':3,'completions':3,'extensions':{'minParallelism':3}"), Invariants: jobtest.KeepsBusy, Lag: time.Second}
	require.NoError(t, checker.Check(parseEvents(t, "0 shared 3; 0 adopted x; 0 deleted x; 60 ended x")))
	require.ErrorContains(t, checker.Check(parseEvents(t, "0 shared 4; 0 adopted x; 0 deleted x; 60 ended x")), "KeepsBusy")
}
