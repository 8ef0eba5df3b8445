package manifest_test

import (
	"fmt"

	"github.com/jobplan/jobplan/examples/manifest"
)

func ExampleParse() {
	set, err := manifest.Parse("all.yaml", []byte(`
apiVersion: v1
kind: ServiceAccount
metadata: {name: reporter}
---
apiVersion: batch/v1
kind: Job
metadata: {name: report}
spec:
  completions: 4
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, command: [date]}]
`))
	if err != nil {
		fmt.Println(err)
		return
	}
	object := set.Objects[0]
	fmt.Println(set.Notes[0])
	fmt.Println(object.Name, *object.Job.Completions, object.Pod.Spec.Containers[0].Command)
	// Output:
	// all.yaml:2: skipped ServiceAccount "reporter" (v1)
	// report 4 [date]
}

func ExampleParse_faults() {
	_, err := manifest.Parse("report.yaml", []byte(`apiVersion: batch/v1
kind: Job
metadata: {name: report}
spec:
  completion: 4
  restartPolicy: Never
`))
	fmt.Println(err)
	// Output:
	// report.yaml:5: Job "report": spec.completion: unknown field: did you mean completions?
	// report.yaml:6: Job "report": spec.restartPolicy: unknown field: it belongs in spec.template.spec
}
