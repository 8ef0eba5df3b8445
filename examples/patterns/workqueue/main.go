// Workqueue runs a fixed number of workers on a queue whose length the Job does not
// know. A worker succeeds when it finds the queue empty. After that no Pod starts,
// and the Job is complete once the others have ended.
//
//	go run ./patterns/workqueue apple banana cherry
package main

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"os"

	"github.com/jobplan/jobplan/examples/manifest"
	"github.com/jobplan/jobplan/examples/patterns/internal/demo"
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

	job, err := demo.Finish(ctx, out, object)
	if err != nil {
		return err
	}
	verdict, _ := job.Status.Verdict()
	fmt.Fprintf(out, "%s is %s: %d workers found the queue empty\n", job.Name, verdict.Type, job.Status.Succeeded)
	return nil
}
