package selector_test

import (
	"fmt"
	"log"

	"github.com/jobplan/jobplan/selector"
)

func ExampleParse() {
	s, err := selector.Parse("env in (qa, prod), app=web, !canary")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(s.Matches(map[string]string{"app": "web", "env": "qa"})) // true
	fmt.Println(s)                                                       // app=web,!canary,env in (prod,qa)
	// Output:
	// true
	// app=web,!canary,env in (prod,qa)
}

func ExampleSelector_Unmet() {
	s := selector.MustParse("app=web,env in (prod,qa),!canary")
	fmt.Println(s.Unmet(map[string]string{"app": "web", "env": "dev"}))
	// Output: env in (prod,qa)
}

func ExampleSpec_Faults() {
	spec := selector.Spec{MatchExpressions: []selector.Requirement{{Key: "env", Operator: selector.In}}}
	for path, err := range spec.Faults() {
		fmt.Printf("spec.selector.%s: %v\n", path, err)
	}
	// Output: spec.selector.matchExpressions[0].values: operator In needs at least one value
}

func ExampleOwner_Claim() {
	labels, spec := selector.ForJob("pi", "4f1c")
	s, err := spec.Compile()
	if err != nil {
		log.Fatal(err)
	}
	job := selector.Owner{UID: "4f1c", Selector: s}
	fmt.Println(job.Claim(selector.Pod{Labels: labels, ControllerUID: "4f1c"}))
	fmt.Println(job.Claim(selector.Pod{Labels: labels}))
	fmt.Println(job.Claim(selector.Pod{ControllerUID: "4f1c"}))
	// Output:
	// Keep
	// Adopt
	// Release
}

func ExampleOverlap() {
	a := selector.MustParse("app=web,env in (prod,qa)")
	b := selector.MustParse("env!=prod,!canary")
	fmt.Println(selector.Overlap(a, b)) // map[app:web env:qa] true
	// Output: map[app:web env:qa] true
}

func ExampleIndex() {
	var jobs selector.Index[string]
	jobs.Add("render", selector.MustParse("app=video,step=render"))
	jobs.Add("upload", selector.MustParse("app=video,step=upload"))
	for job := range jobs.Owners(map[string]string{"app": "video", "step": "upload"}) {
		fmt.Println(job) // upload
	}
	// Output: upload
}
