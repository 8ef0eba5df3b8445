// Template is a manager outside the library that stamps one Job for each item from
// a template. Each Job has its own retries and its own verdict.
//
//	go run ./patterns/template apple banana cherry
package main

import (
	"context"
	"crypto/rand"
	_ "embed"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/jobplan/jobplan/examples/drive"
	"github.com/jobplan/jobplan/examples/manifest"
	"github.com/jobplan/jobplan/examples/patterns/internal/demo"
	"github.com/jobplan/jobplan/jobctl"
)

//go:embed job.yaml
var jobYAML []byte

func main() { demo.Main(run) }

func run(ctx context.Context, out io.Writer, items []string) error {
	set, err := manifest.Parse("job.yaml", jobYAML)
	if err != nil {
		return err
	}
	template := set.Objects[0]
	executor, err := demo.Executor(out)
	if err != nil {
		return err
	}
	defer executor.Close(context.Background())

	jobs := make([]jobctl.Job, len(items))
	for i, item := range items {
		// New gives each Job a selector of its own, so that they never share a Pod.
		jobs[i], err = jobctl.New(fmt.Sprintf("%s-%d", template.Name, i), rand.Text(), *template.Job)
		if err != nil {
			return err
		}
		if err := executor.Add(jobs[i], "", withItem(template.Pod, item)); err != nil {
			return err
		}
	}
	if err := finishAll(ctx, jobs, executor); err != nil {
		return err
	}
	for _, job := range jobs {
		verdict, _ := job.Status.Verdict()
		fmt.Fprintf(out, "%s is %s\n", job.Name, verdict.Type)
	}
	return nil
}

// withItem passes the item in the environment, where a shell will not take it for code.
func withItem(pod manifest.PodTemplate, item string) manifest.PodTemplate {
	pod.Spec.Containers = slices.Clone(pod.Spec.Containers)
	pod.Spec.Containers[0].Env = []manifest.EnvVar{{Name: "ITEM", Value: strings.ReplaceAll(item, "$", "$$")}}
	return pod
}

// finishAll steps the Jobs side by side until each has its verdict.
func finishAll(ctx context.Context, jobs []jobctl.Job, executor drive.Waiter) error {
	for {
		var wake time.Time
		finished := true
		for i := range jobs {
			plan, err := drive.Step(ctx, &jobs[i], executor, nil)
			if err != nil {
				return err
			}
			finished = finished && plan.Status.Finished()
			if !plan.Wake.IsZero() && (wake.IsZero() || plan.Wake.Before(wake)) {
				wake = plan.Wake
			}
		}
		if finished {
			return nil
		}
		if err := executor.Wait(ctx, wake); err != nil {
			return err
		}
	}
}
