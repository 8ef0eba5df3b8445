// Completions runs a Job with a fixed number of completions, fed from a queue. Each
// Pod takes one item, so the Job is complete when as many have succeeded as there
// were items.
//
//	go run ./patterns/completions apple banana cherry
package main

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"os"

	"github.com/jobplan/jobplan/examples/manifest"
	"github.com/jobplan/jobplan/examples/patterns/internal/demo"
	"github.com/jobplan/jobplan/jobctl"
)

//go:embed job.yaml
var jobYAML []byte

func main() { demo.Main(run) }

func run(ctx context.Context, out io.Writer, items []string) error {
	queue, err := demo.Queue(items)
	defer os.RemoveAll(queue)
	if err != nil {
		return err
	}
	set, err := manifest.Parse("job.yaml", jobYAML)
	if err != nil {
		return err
	}
	object := set.Objects[0]
	object.Pod.Spec.Containers[0].WorkingDir = queue
	object.Job.Completions = jobctl.Ptr(int32(len(items)))

	job, err := demo.Finish(ctx, out, object)
	if err != nil {
		return err
	}
	verdict, _ := job.Status.Verdict()
	fmt.Fprintf(out, "%s is %s: %d Pods did one item each\n", job.Name, verdict.Type, job.Status.Succeeded)
	return nil
}
