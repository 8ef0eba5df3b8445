package conformance

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	apiequality "k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/diff"
	"k8s.io/utils/ptr"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/examples/kube"
	"github.com/jobplan/jobplan/jobctl"
)

func TestJobValidation(t *testing.T) {
	features, excuses := refusals("", jobFields, selectorFields), []string{zeroDeadline, podTemplate, noPanic}
	suite{share: 5_000, all: 100_000, features: features, excuses: excuses}.run(t, func(seed uint64) finding {
		d := diceFor(seed, "validation")
		object := newJob(drawJobSpec(d))
		if d.percent(10) {
			object.Name = drawName(d)
		}
		for range pick(d, 0, 1, 1, 1, 2, 4) {
			spoilJobSpec(d, &object.Spec)
		}
		stored, theirs := jobAdmission.create(object)
		job, ours := jobctl.New(object.Name, jobUID, must(kube.JobSpec(object)))
		return verdicts{object: object, job: &object.Spec, theirs: theirs, ours: ours}.judge(func() string { return jobDefaults(stored, job) })
	})
}

func TestJobUpdateValidation(t *testing.T) {
	features := refusals("", jobFields, []string{"spec.selector", "spec.template"})
	excuses := []string{zeroDeadline, podTemplate, noPanic, regenerated}
	suite{share: 5_000, all: 100_000, features: features, excuses: excuses}.run(t, func(seed uint64) finding {
		d := diceFor(seed, "update")
		old := must(jobAdmission.create(newJob(drawJobSpec(d))))
		old.ResourceVersion, old.Status.Active = "1", pick[int32](d, 0, 0, 1)
		drawStatus(d, old)
		object := old.DeepCopy()
		for range pick(d, 1, 1, 1, 2, 3) {
			pick(d, spoilJobSpec, changeJobSpec, changeJobSpec)(d, &object.Spec)
		}
		stored, theirs := jobAdmission.update(old, object)
		job, ours := must(kube.Job(old)).Update(must(kube.JobSpec(object)))
		v := verdicts{object: []any{old, object}, job: &object.Spec, theirs: theirs, ours: ours}
		leftOut, changed := compareWithGenerated(&object.Spec)
		v.regenerates = changed && ours != nil || leftOut && !changed
		return v.judge(func() string {
			if v.regenerates {
				stored.Spec.Template.Labels = job.Spec.Template.Metadata.Labels
			}
			return jobDefaults(stored, job)
		})
	})
}

func TestCronJobValidation(t *testing.T) {
	features := append(refusals("spec.jobTemplate.", jobFields), refusals("", cronJobFields)...)
	excuses := []string{zeroDeadline, podTemplate, noPanic, widerGrammar, narrowerGrammar}
	suite{share: 5_000, all: 100_000, features: features, excuses: excuses}.run(t, func(seed uint64) finding {
		d := diceFor(seed, "validation")
		zone, _ := drawSetting(d)
		valid := newCronJob(drawCronJobSpec(d, drawSchedule(d), zone), ago(0))
		valid.Spec.JobTemplate.Spec = drawJobSpec(d)
		if template := &valid.Spec.JobTemplate.Spec; d.percent(95) {
			template.Selector, template.ManualSelector = nil, nil
		}
		object := valid.DeepCopy()
		for range pick(d, 0, 1, 1, 1, 2, 4) {
			spoilCronJobSpec(d, &object.Spec)
		}
		spec := must(kube.CronJobSpec(object))

		var stored *batchv1.CronJob
		var cronJob cronctl.CronJob
		old, theirs := cronJobAdmission.create(valid)
		var ours error
		if theirs == nil && d.percent(50) {
			drawOddities(d, old)
			old.ResourceVersion, old.DeletionTimestamp, object.ResourceVersion = "1", nil, "1"
			stored, theirs = cronJobAdmission.update(old, object)
			cronJob, ours = must(kube.CronJob(old)).Update(spec)
		} else {
			if d.percent(10) {
				object.Name = drawName(d)
			}
			stored, theirs = cronJobAdmission.create(object)
			cronJob, ours = cronctl.New(object.Name, string(object.UID), time.Now(), spec)
		}
		v := verdicts{object: object, job: &object.Spec.JobTemplate.Spec, schedule: object.Spec.Schedule, theirs: theirs, ours: ours}
		return v.judge(func() string {
			ours := stored.DeepCopy()
			check(kube.SetCronJobSpec(ours, cronJob.Spec))
			return specDifference(stored.Spec, ours.Spec)
		})
	})
}

// The fields that each must be refused at least once, with any index or key left out.
var (
	jobFields = []string{
		"spec.parallelism", "spec.completions", "spec.activeDeadlineSeconds", "spec.backoffLimit", "spec.backoffLimitPerIndex",
		"spec.maxFailedIndexes", "spec.ttlSecondsAfterFinished", "spec.completionMode", "spec.podReplacementPolicy", "spec.managedBy",
		"spec.template.spec.restartPolicy", "spec.template.labels",
		"spec.podFailurePolicy.rules", "spec.podFailurePolicy.rules.action",
		"spec.podFailurePolicy.rules.onExitCodes.operator", "spec.podFailurePolicy.rules.onExitCodes.values",
		"spec.podFailurePolicy.rules.onExitCodes.containerName", "spec.podFailurePolicy.rules.onPodConditions",
		"spec.podFailurePolicy.rules.onPodConditions.type", "spec.podFailurePolicy.rules.onPodConditions.status",
		"spec.successPolicy", "spec.successPolicy.rules",
		"spec.successPolicy.rules.succeededIndexes", "spec.successPolicy.rules.succeededCount",
	}
	selectorFields = []string{
		"metadata.name", "spec.selector", "spec.selector.matchLabels", "spec.selector.matchExpressions.key",
		"spec.selector.matchExpressions.operator", "spec.selector.matchExpressions.values", "spec.template.metadata.labels",
	}
	cronJobFields = []string{
		"metadata.name", "spec.schedule", "spec.timeZone", "spec.concurrencyPolicy", "spec.startingDeadlineSeconds",
		"spec.successfulJobsHistoryLimit", "spec.failedJobsHistoryLimit", "spec.jobTemplate.spec.selector", "spec.jobTemplate.spec.manualSelector",
	}
)

func refusals(prefix string, lists ...[]string) []string {
	features := []string{"accept"}
	for _, path := range slices.Concat(lists...) {
		features = append(features, "refuse "+prefix+path)
	}
	return features
}

const (
	zeroDeadline    = "activeDeadlineSeconds 0 is refused"
	noPanic         = "a successPolicy without completions is refused, with no panic"
	podTemplate     = "the Pod template is not validated whole"
	regenerated     = "an update keeps the generated selector and labels"
	widerGrammar    = "syntax that means one thing is accepted"
	narrowerGrammar = "@every under a second, and a lone comma, are refused"
)

// verdicts are what both sides say of one write.
type verdicts struct {
	object       any // for the report
	theirs, ours error

	// These are for the excuses.
	job         *batchv1.JobSpec
	schedule    string
	regenerates bool
}

// compareWithGenerated reports whether a spec without manualSelector lacks any of the generated
// selector and labels, and whether it has others in their place.
func compareWithGenerated(spec *batchv1.JobSpec) (leftOut, changed bool) {
	if ptr.Deref(spec.ManualSelector, false) {
		return false, false
	}
	generated := must(jobAdmission.create(newJob(batchv1.JobSpec{Template: plainTemplate()}))).Spec
	if !apiequality.Semantic.DeepEqual(spec.Selector, generated.Selector) {
		changed = spec.Selector != nil && len(spec.Selector.MatchLabels)+len(spec.Selector.MatchExpressions) > 0
		leftOut = !changed
	}
	for key, want := range generated.Template.Labels {
		value, ok := spec.Template.Labels[key]
		leftOut, changed = leftOut || !ok, changed || ok && value != want
	}
	return leftOut, changed
}

// judge compares the paths of the fields that each side refuses, and if there are none, the defaults.
func (v verdicts) judge(defaults func() string) finding {
	found := finding{features: map[string]bool{}, excuses: map[string]bool{}}
	ours := refusedPaths(v.ours)
	if errors.Is(v.theirs, errPanic) && v.job.SuccessPolicy != nil && v.job.Completions == nil &&
		slices.ContainsFunc(ours, func(path string) bool { return strings.HasSuffix(path, "spec.completions") }) {
		return finding{excuses: map[string]bool{noPanic: true}}
	}
	theirs := refusedPaths(v.theirs)
	var unexplained []string
	for _, path := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(theirs, ours)))) {
		byThem, byUs := slices.Contains(theirs, path), slices.Contains(ours, path)
		switch {
		case byThem && byUs:
			found.features["refuse "+subscripts.ReplaceAllString(path, "")] = true
		case byUs && strings.HasSuffix(path, ".activeDeadlineSeconds") && *v.job.ActiveDeadlineSeconds == 0:
			found.excuses[zeroDeadline] = true
		case byThem && v.job.Template.Spec.Containers[0].Image == "" && (strings.HasSuffix(path, ".image") || path == "spec.template"):
			found.excuses[podTemplate] = true
		case v.regenerates && (path == "spec.template" || strings.HasPrefix(path, "spec.selector") || strings.HasPrefix(path, "spec.template.metadata.labels")):
			found.excuses[regenerated] = true
		case byThem && path == "spec.schedule" && usesWiderGrammar(v.schedule):
			found.excuses[widerGrammar] = true
		case byUs && path == "spec.schedule" && needsLaxGrammar(v.schedule):
			found.excuses[narrowerGrammar] = true
		default:
			unexplained = append(unexplained, fmt.Sprintf("%s (refused by upstream: %t)", subscripts.ReplaceAllString(path, ""), byThem))
		}
	}
	switch {
	case len(unexplained) > 0:
		found.symptom = strings.Join(slices.Compact(unexplained), ", ")
		found.mismatch = fmt.Sprintf("upstream: %v\njobplan: %v\nobject: %s", v.theirs, v.ours, brief(v.object))
	case v.theirs == nil && v.ours == nil:
		found.features["accept"], found.symptom, found.mismatch = true, "defaults", defaults()
	}
	if found.mismatch == "" {
		found.beats++
	}
	return found
}

func refusedPaths(err error) (paths []string) {
	var ours jobctl.FieldErrors
	var theirs *apierrors.StatusError
	switch {
	case errors.As(err, &ours):
		for _, fault := range ours {
			paths = append(paths, fault.Path)
		}
	case errors.As(err, &theirs):
		for _, cause := range theirs.ErrStatus.Details.Causes {
			// Upstream has two names for a template that may not change.
			if cause.Field == "spec.template.spec" {
				cause.Field = "spec.template"
			}
			paths = append(paths, cause.Field)
		}
	default:
		check(err)
	}
	return paths
}

func jobDefaults(stored *batchv1.Job, job jobctl.Job) string {
	ours := stored.DeepCopy()
	check(kube.SetJobSpec(ours, job.Spec))
	return specDifference(stored.Spec, ours.Spec)
}

func specDifference[T any](theirs, ours T) string {
	if apiequality.Semantic.DeepEqual(theirs, ours) {
		return ""
	}
	return diff.Diff(theirs, ours)
}
