package jobctl_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/internal/seeded"
	"github.com/jobplan/jobplan/jobctl"
)

func TestMain(m *testing.M) { seeded.Main(m, 200) }

// at returns a time in seconds from noon.
func at(seconds int) time.Time { return noon.Add(time.Duration(seconds) * time.Second) }

// specOf reads a spec's JSON, less the outer braces. restartPolicy is Never unless
// it says otherwise.
func specOf(tb testing.TB, fields string) jobctl.Spec {
	tb.Helper()
	var spec jobctl.Spec
	spec.Template.Spec.RestartPolicy = jobctl.RestartNever
	spec.Template.Spec.Containers = []jobctl.TemplateContainer{{Name: "main"}}
	decoder := json.NewDecoder(strings.NewReader("{" + fields + "}"))
	decoder.DisallowUnknownFields()
	require.NoError(tb, decoder.Decode(&spec))
	return spec
}

func jobOf(tb testing.TB, fields string) jobctl.Job {
	tb.Helper()
	job, err := jobctl.New("job", "uid-1", specOf(tb, fields))
	require.NoError(tb, err)
	return job
}

// step reconciles and saves the status.
func step(tb testing.TB, job *jobctl.Job, snapshot jobctl.Snapshot) jobctl.Plan {
	tb.Helper()
	plan, err := jobctl.Reconcile(*job, snapshot)
	require.NoError(tb, err)
	job.Status = plan.Status
	return plan
}

// start takes a new Job through its first plan at noon, and returns its Pods.
func start(tb testing.TB, job *jobctl.Job) []jobctl.Pod {
	tb.Helper()
	return podsOf(step(tb, job, jobctl.Snapshot{Now: noon}))
}

func podsOf(plan jobctl.Plan) []jobctl.Pod {
	pods := make([]jobctl.Pod, len(plan.Create))
	for i, c := range plan.Create {
		pods[i] = c.Pod()
	}
	return pods
}

// reloaded returns a value as it comes back from JSON.
func reloaded[T any](tb testing.TB, value T) (back T) {
	tb.Helper()
	text, err := json.Marshal(value)
	require.NoError(tb, err)
	require.NoError(tb, json.Unmarshal(text, &back))
	return back
}

// faultPaths returns the fields that an error names.
func faultPaths(tb testing.TB, err error) (paths []string) {
	tb.Helper()
	if err == nil {
		return nil
	}
	var faults jobctl.FieldErrors
	require.ErrorAs(tb, err, &faults)
	for _, fault := range faults {
		paths = append(paths, fault.Path)
	}
	return paths
}
