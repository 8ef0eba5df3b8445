//go:build linux || darwin

package process_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/jobplan/jobplan/examples/drive"
	"github.com/jobplan/jobplan/examples/manifest"
	"github.com/jobplan/jobplan/examples/process"
	"github.com/jobplan/jobplan/jobctl"
)

const greetings = `
apiVersion: batch/v1
kind: Job
metadata: {name: greet}
spec:
  completions: 2
  completionMode: Indexed
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: main
        command: [echo, "hello from index $(JOB_COMPLETION_INDEX)"]
`

func Example() {
	if err := runManifest(context.Background(), []byte(greetings)); err != nil {
		log.Fatal(err)
	}
	// Output:
	// "hello from index 0"
	// "hello from index 1"
}

func runManifest(ctx context.Context, data []byte) error {
	set, err := manifest.Parse("greet.yaml", data)
	if err != nil {
		return err
	}
	object := set.Objects[0]
	job, err := jobctl.New(object.Name, "uid-1", *object.Job)
	if err != nil {
		return err
	}
	out := process.NewSpool(os.Stdout, nil)
	defer out.Flush()
	executor, err := process.New(process.Options{
		OnLine: func(line process.Line) { fmt.Fprintf(out, "%q\n", line.Text) },
		Pace:   out.Pace,
	})
	if err != nil {
		return err
	}
	defer executor.Close(context.Background())
	if err := executor.Add(job, object.Namespace, object.Pod); err != nil {
		return object.Blame(err)
	}
	return drive.Run(ctx, &job, executor, nil)
}
