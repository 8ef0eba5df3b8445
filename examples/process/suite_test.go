//go:build linux || darwin

package process_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/examples/manifest"
	"github.com/jobplan/jobplan/examples/process"
	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/jobtest"
)

// A host does not forget, lose or refuse a process, and has no names to be taken, so
// the Rig leaves those hooks out.
func TestExecutorKeepsTheDuties(t *testing.T) {
	jobtest.TestExecutor(t, func(t *testing.T) jobtest.Rig {
		t.Parallel()
		type assignment struct {
			job jobctl.Job
			pod manifest.PodTemplate
		}
		var assignments []assignment
		dir, journal := t.TempDir(), newMemory()
		b := newBench(t, process.Options{Journal: journal})
		return jobtest.Rig{
			Executor: b,
			Assign: func(job jobctl.Job, work jobtest.Work) {
				rest := fmt.Sprintf("exit %d", work.ExitCode)
				if work.Endless {
					rest = "exec sleep 600"
				}
				prelude := ""
				if work.Stubborn {
					prelude = "trap : TERM; "
					rest = "while :; do sleep 1; done"
				}
				object, err := parse("", only(sh("main", prelude+"echo $$ >>"+job.UID+"; "+rest, "workingDir: "+dir)))
				require.NoError(t, err)
				require.NoError(t, b.Add(job, "", object.Pod))
				assignments = append(assignments, assignment{job, object.Pod})
			},
			Census: func(job jobctl.Job) (started, running int) {
				pids := words(filepath.Join(dir, job.UID))
				return len(pids), living(pids...)
			},
			Intercept: journal.intercept,
			Restart: func() jobtest.Executor {
				journal.allow(0)
				_ = b.Close(ended())
				journal.allow(-1)
				b = newBench(t, process.Options{Journal: journal})
				for _, a := range assignments {
					require.NoError(t, b.Add(a.job, "", a.pod))
				}
				return b
			},
		}
	})
}
