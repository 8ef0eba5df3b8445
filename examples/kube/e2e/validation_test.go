//go:build linux

package e2e

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/jobplan/jobplan/cronctl"
	v1 "github.com/jobplan/jobplan/examples/kube/crd/v1"
	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/jobset"
)

// settingsOf returns, for each setting in a CRD's spec, the values to try. Those for numbers, flags
// and times follow from the schema, so a new setting is tried too, and a number must have a minimum.
func settingsOf(t *testing.T, resource string) map[string][]any {
	t.Helper()
	text, err := os.ReadFile("../crd/jobplan.example.com_" + resource + ".yaml")
	require.NoError(t, err)
	var crd apiextensionsv1.CustomResourceDefinition
	require.NoError(t, yaml.Unmarshal(text, &crd))
	values := map[string][]any{}
	var walk func(path string, schema apiextensionsv1.JSONSchemaProps)
	walk = func(path string, schema apiextensionsv1.JSONSchemaProps) {
		for name, field := range schema.Properties {
			name = path + name
			switch {
			case field.Type == "integer":
				assert.NotNil(t, field.Minimum, "%s has no +kubebuilder:validation:Minimum", name)
				values[name] = []any{-1, 0, 1, 2, 3, 99, 100, 101, 2000, 10_001, 100_000, 100_001, 1 << 31, 1e19}
			case field.Type == "boolean":
				values[name] = []any{true, false}
			case field.Format == "date-time":
				values[name] = []any{"2030-01-01T00:00:00Z", "2031-01-01T00:00:00.5+01:00", "2030-01-01t00:00:00z", "2030-01-01T00:00:00+99:99", "2030-02-30T00:00:00Z"}
			case field.Enum != nil:
				values[name] = []any{"Other"}
				for _, value := range field.Enum {
					values[name] = append(values[name], json.RawMessage(value.Raw))
				}
			}
			walk(name+".", field)
		}
	}
	walk("", crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"])
	return values
}

func texts(t *testing.T, yamls ...string) (values []any) {
	t.Helper()
	for _, text := range yamls {
		value, err := yaml.YAMLToJSON([]byte(text))
		require.NoError(t, err)
		values = append(values, json.RawMessage(value))
	}
	return values
}

// agree tries each value on each base, and then random edits of the specs that were valid. validate
// gets the spec as JSON. unchecked matches the faults that only a controller can find.
func agree(t *testing.T, s *scene, kind string, bases []any, values map[string][]any, validate func([]byte) error, unchecked *regexp.Regexp) {
	t.Helper()
	paths, random := slices.Sorted(maps.Keys(values)), rand.New(rand.NewPCG(1, 2))
	var valid []any
	refused := 0
	try := func(base any, path string, value any) {
		var spec map[string]any
		require.NoError(t, json.Unmarshal([]byte(marshal(t, base)), &spec))
		var plain any
		require.NoError(t, json.Unmarshal([]byte(marshal(t, value)), &plain))
		require.NoError(t, unstructured.SetNestedField(spec, plain, strings.Split(path, ".")...))
		text := marshal(t, spec)
		object := &unstructured.Unstructured{Object: map[string]any{"spec": spec, "metadata": map[string]any{"name": work, "namespace": s.namespace}}}
		object.SetGroupVersionKind(v1.GroupVersion.WithKind(kind))
		theirs, ours := s.typed.Create(t.Context(), object, client.DryRunAll), validate([]byte(text))
		faults, _ := errors.AsType[jobctl.FieldErrors](ours)
		switch {
		case theirs != nil:
			refused++
			require.True(t, apierrors.IsInvalid(theirs), theirs)
			require.Error(t, ours, "%s: only the API server says %v", text, theirs)
		case ours == nil:
			valid = append(valid, spec)
		case faults == nil:
			t.Errorf("%s: the API server takes it, and it would stop every informer: %v", text, ours)
		default:
			assert.Empty(t, slices.DeleteFunc(faults, func(f jobctl.FieldError) bool { return unchecked.MatchString(f.Error()) }), "%s: the API server takes it", text)
		}
	}
	for _, base := range bases {
		for _, path := range paths {
			for _, value := range values[path] {
				try(base, path, value)
			}
		}
	}
	edits := 300
	if *long {
		edits = 20_000
	}
	for range edits {
		path := paths[random.IntN(len(paths))]
		try(valid[random.IntN(len(valid))], path, values[path][random.IntN(len(values[path]))])
	}
	t.Logf("%d specs are valid, and the API server refused %d", len(valid), refused)
	assert.Greater(t, refused, 100)
}

func TestTheSchemaOfAJobAgreesWithValidate(t *testing.T) {
	s, values := setUp(t).scene(t), settingsOf(t, "tasks")
	values["managedBy"] = []any{"example.com/queue", "queue", "", "example.com/" + strings.Repeat("a", 60)}
	values["extensions.indexes"] = []any{"0", "0,1-2", "", "a", "1-", "2,1"}
	values["extensions.stop.reason"] = []any{"Cancelled", "", "two words", "1st", strings.Repeat("a", 1025)}
	values["extensions.stop.message"] = []any{"why", strings.Repeat("a", 32769)}
	values["successPolicy.rules"] = texts(t, "[]", "[{}]", "[{succeededCount: -1}]", "[{succeededCount: 3}]", "[{succeededCount: 2147483648}]", `[{succeededIndexes: "0"}]`, `[{succeededIndexes: ""}]`,
		"[{succeededIndexes: a}]", "["+strings.Repeat("{succeededCount: 1},", 21)+"]")
	codes := func(rest string) string { return "[{action: Count, onExitCodes: {operator: " + rest + "}}]" }
	values["podFailurePolicy.rules"] = texts(t, "[]", "[{action: Count}]", "[{action: Count, onPodConditions: []}]",
		"[{action: Ignore, onPodConditions: [{type: A}]}]", "[{action: FailIndex, onPodConditions: [{type: A, status: 'False'}]}]",
		"[{action: Count, onPodConditions: [{type: A, status: Maybe}]}]", "[{action: Count, onPodConditions: [{type: A}], onExitCodes: {operator: In, values: [1]}}]",
		codes("In, values: []"), codes("In, values: [2147483648]"), codes("In, values: [0]"), codes("NotIn, values: [0]"), codes("In, values: [2, 1]"), codes("In, values: [1, 1]"), codes("In, values: [1, 2]"))
	bases := texts(t, "{command: [a]}", `{command: [a], completionMode: Indexed, completions: 100, parallelism: 3, backoffLimitPerIndex: 1,
		extensions: {minParallelism: 2, backoff: {baseSeconds: 2}}}`,
		"{command: [a], completionMode: Indexed, completions: 200000, backoffLimitPerIndex: 1, maxFailedIndexes: 5, extensions: {backoff: {baseMilliseconds: 2500}}}",
		"{command: [a], completionMode: Indexed, completions: 200000, backoffLimitPerIndex: 1, extensions: {manyFailedIndexes: true}}")
	agree(t, s, "Task", bases, values, func(text []byte) error {
		var spec jobctl.Spec
		spec.Template.Spec.RestartPolicy = jobctl.RestartNever
		err := json.Unmarshal(text, &spec)
		return cmp.Or(err, jobctl.Validate(work, spec))
	}, regexp.MustCompile(`is not above what comes before it|which is not below completions`))

	task := s.testing(taskOperator).scene(t)
	task.start(succeed, "", "completions: 3")
	task.edit("spec: {parallelism: 2, completionMode: NonIndexed}")
	assert.ErrorContains(t, s.typed.Patch(t.Context(), task.owner(), client.RawPatch(types.MergePatchType, s.json("spec: {completionMode: Indexed}"))), "cannot be changed")
}

func TestTheSchemaOfAScheduleAgreesWithValidate(t *testing.T) {
	s, values := setUp(t).scene(t), settingsOf(t, "cronjobs")
	values["schedule"] = []any{"@hourly", "", "TZ=UTC @daily", "61 * * * *"}
	values["timeZone"] = []any{"UTC", "", "Mars/Olympus"}
	values["extensions.alsoAt"] = texts(t, "['@daily']", "["+strings.Repeat("'@daily',", 31)+"]")
	const base = "{schedule: '@daily', jobTemplate: {}, "
	bases := texts(t, base+"}", base+"concurrencyPolicy: Forbid, extensions: {queue: true, catchUp: 3, notBefore: '2030-06-01T00:00:00Z'}}",
		base+"extensions: {catchUp: 100, backfill: {request: 1, from: '2030-06-01T00:00:00Z', to: '2030-07-01T00:00:00Z'}}}")
	agree(t, s, "CronJob", bases, values, func(text []byte) error {
		var spec cronctl.Spec
		err := json.Unmarshal(text, &spec.Settings)
		return cmp.Or(err, cronctl.Validate(work, spec))
	}, regexp.MustCompile(`^spec\.(schedule|extensions\.(alsoAt|except)\S*): .*(minute|field)|^spec.timeZone: .*Mars|needs a schedule that is @every`))
}

// A set's schema has ranges alone, so most faults are the operator's to find.
func TestTheSchemaOfASetTakesWhatIsValidAndNothingUnreadable(t *testing.T) {
	s, values := setUp(t).scene(t), settingsOf(t, "trainingruns")
	delete(values, "workers")
	values["extensions.roles.workers.maxRestarts"], values["extensions.roles.workers.maxRestartsPerJob"] = []any{-1, 1, 1 << 31}, []any{-1, 1, 1 << 31}
	bases := texts(t, "{workers: 1, workerCommand: [a], launcherCommand: [a], failurePolicy: {}, coordinator: {replicatedJob: workers}}")
	agree(t, s, "TrainingRun", bases, values, func(text []byte) error {
		spec := jobset.Spec{ReplicatedJobs: []jobset.Role{{Name: "workers"}}}
		spec.ReplicatedJobs[0].Template.Spec.Completions = new(int32(3))
		err := json.Unmarshal(text, &spec)
		return cmp.Or(err, jobset.Validate(work, spec))
	}, regexp.MustCompile(`^spec\.coordinator`))
}
