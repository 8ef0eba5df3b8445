package manifest

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/jobplan/jobplan/examples/manifest/internal/schema"
)

// homes are where a misplaced field is likely to belong.
var homes = []struct {
	t                    schema.Type
	job, cronJob, jobSet string
}{
	{"JobSpec", "spec", "spec.jobTemplate.spec", "a role's template.spec"},
	{"CronJobSpec", "the spec of a CronJob", "spec", "the spec of a CronJob"},
	{"PodSpec", "spec.template.spec", "spec.jobTemplate.spec.template.spec", "a role's template.spec.template.spec"},
	{"ObjectMeta", "metadata", "metadata", "metadata"},
	{"Container", "a container", "a container", "a container"},
	{"ResourceRequirements", "a container's resources", "a container's resources", "a container's resources"},
	{"EnvVar", "an item of env", "an item of env", "an item of env"},
	{"EnvVarSource", "valueFrom", "valueFrom", "valueFrom"},
	{t: "jobset.Spec", jobSet: "spec"},
	{t: "jobset.Role", jobSet: "an item of replicatedJobs"},
}

// hint guesses what was meant by a field that a struct in an object of some kind does not have.
func hint(kind string, in schema.Type, name string) string {
	if name == "extensions" {
		return ": extensions go in the annotation " + ExtensionsAnnotation
	}
	for _, home := range homes {
		place := map[string]string{KindJob: home.job, KindCronJob: home.cronJob, KindJobSet: home.jobSet}[kind]
		if _, ok := home.t.Fields()[name]; ok && place != "" {
			return ": it belongs in " + place
		}
	}
	name = strings.NewReplacer("_", "", "-", "").Replace(name)
	for _, field := range slices.Sorted(maps.Keys(in.Fields())) {
		if resembles(name, field) {
			return ": did you mean " + field + "?"
		}
	}
	return ""
}

// strayKey points at a key of a mapping that may have been meant for a missing one.
func strayKey(node *yaml.Node, missing string) (note string) {
	pairs(node, func(_ *yaml.Node, e entry) {
		if e.key.Value != missing && resembles(e.key.Value, missing) {
			note = fmt.Sprintf(": is %+q meant for it?", e.key.Value)
		}
	})
	return note
}

// resembles reports whether two names differ in case, and in one short stretch.
func resembles(a, b string) bool {
	a, b = strings.ToLower(a), strings.ToLower(b)
	same := 0
	for ; a != "" && b != "" && a[0] == b[0]; same++ {
		a, b = a[1:], b[1:]
	}
	for ; a != "" && b != "" && a[len(a)-1] == b[len(b)-1]; same++ {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return max(len(a), len(b)) <= min(3, same)
}
