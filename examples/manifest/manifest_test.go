package manifest_test

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/jobplan/jobplan/examples/manifest"
	"github.com/jobplan/jobplan/jobctl"
)

const job = `apiVersion: batch/v1
kind: Job
metadata:
  name: pi
spec:
  parallelism: 2
  suspend: false
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: a
        command: [echo, "π 🥧"]
      - name: b
        command: [echo, "π 🥧"]
`

const cronJob = `apiVersion: batch/v1beta1
kind: CronJob
metadata:
  name: nightly
spec:
  schedule: "0 3 * * *"
  jobTemplate:
    spec:
      template:
        spec: {restartPolicy: Never, containers: [{name: a}]}
`

const jobJSON = `{"apiVersion":"batch\/v1","kind":"Job","metadata":{"name":"pi"},
	"spec":{"parallelism":2,"suspend":false,"completions":null,"template":{"spec":{"restartPolicy":"Never","containers":[
		{"name":"a","command":["echo","\u03c0 \ud83e\udd67"]},{"name":"b","command":["echo","π 🥧"]}]}}}}`

const service = "apiVersion: v1\nkind: Service\nmetadata: {name: web}\n"

func edit(text string, oldNew ...string) string { return strings.NewReplacer(oldNew...).Replace(text) }

func parse(t testing.TB, text string) manifest.Set {
	t.Helper()
	set, err := manifest.Parse("f.yaml", []byte(text))
	require.NoError(t, err)
	return set
}

func asJSON(t testing.TB, text string) string {
	t.Helper()
	data, err := json.Marshal(parse(t, text).Objects)
	require.NoError(t, err)
	return string(data)
}

func TestFilesAsPeopleSaveThemGiveTheSameObject(t *testing.T) {
	utf16 := func(order unicode.Endianness, text string) string {
		encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
		require.NoError(t, err)
		return encoded
	}
	for name, text := range map[string]string{
		"CRLF":             edit(job, "\n", "\r\n"),
		"BOM":              "\ufeff" + job,
		"files joined":     "\ufeff" + service + "---\n\ufeff" + job,
		"UTF-16LE":         utf16(unicode.LittleEndian, edit(job, "\n", "\r\n")),
		"UTF-16BE":         utf16(unicode.BigEndian, job),
		"no final newline": strings.TrimSpace(job),
		"comments":         "# a Job\n" + edit(job, "\n", " # note\n\n"),
		"empty documents":  "---\n# nothing\n---\n---\n" + job + "...\n---\n",
		"YAML 1.1":         edit(job, "false", "no", ": 2", ": 02"),
		"a whole float":    edit(job, ": 2", ": 2.0"),
		"merge keys":       strings.Split(job, "      - name: a")[0] + "      - &a {name: a, command: [echo, π 🥧]}\n      - {<<: [*a], name: b}\n",
		"other kinds":      service + "---\n" + job + "---\n" + edit(job, "batch/v1", "batch.volcano.sh/v1alpha1"),
		"JSON":             jobJSON,
		"JSON in UTF-16":   utf16(unicode.LittleEndian, jobJSON),
		"a JSON stream":    `{"apiVersion":"v1","kind":"Service"}` + jobJSON,
		"a List":           `{"apiVersion":"v1","kind":"List","metadata":{},"items":[` + jobJSON + "]}",
		"a JobList":        `{"apiVersion":"batch/v1","kind":"JobList","items":[` + edit(jobJSON, `"apiVersion":"batch\/v1","kind":"Job",`, "") + "]}",
		"our own output":   asJSON(t, job),
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, asJSON(t, job), asJSON(t, text))
			assert.Equal(t, parse(t, job).Objects[0].Pod, parse(t, text).Objects[0].Pod)
		})
	}
}

// What this test and the next two want is what kubectl create 1.34.3 and its API server gave.
func TestMergeKeysGiveWhatKubectlGives(t *testing.T) {
	const anchors = "      - &base {name: c, args: [base]}\n      - &other {name: d, args: [other]}\n"
	for fields, want := range map[string][]string{
		"args: [a], <<: *base":           {"base"},
		"<<: *base, args: [a]":           {"a"},
		"<<: [*base, *other]":            {"base"},
		"<<: *base, <<: *other":          {"other"},
		"args: [a], <<: [*other, *base]": {"other"},
		"<<: {args: [a], <<: *base}":     {"base"},
		"<<: {<<: *base, args: [a]}":     {"a"},
		"args: [a], <<: {args: null}":    nil,
		"args: [<<]":                     {"<<"},
	} {
		containers := parse(t, job+anchors+"      - {"+fields+", name: e}\n").Objects[0].Pod.Spec.Containers
		assert.Equal(t, want, containers[4].Args, fields)
	}
	assert.NotNil(t, parse(t, edit(job, "kind: Job", "kind: Service\n<<: {kind: Job}")).Objects[0].Job)
}

func TestAKeyThatKubectlWouldChangeIsRefused(t *testing.T) {
	withKey := func(key string) string { return edit(job, "  name: pi\n", "  name: pi\n  annotations: {"+key+": v}\n") }
	for key := range strings.FieldsSeq("on On y n no True 010 08 0x10 0o17 0b11 1_000 1.0 1.10 1e3 null 16777217.5 99999999999999999999") {
		_, err := manifest.Parse("f.yaml", []byte(withKey(key)))
		require.ErrorContains(t, err, "annotations["+key+"]: put the key in quotes")
		assert.Equal(t, map[string]string{key: "v"}, parse(t, withKey("'"+key+"'")).Objects[0].Annotations)
	}
	for key := range strings.FieldsSeq("true 8 1.5 2001-01-01") {
		assert.Equal(t, map[string]string{key: "v"}, parse(t, withKey(key)).Objects[0].Annotations)
	}
}

func TestAnEmptyQuantityIsZero(t *testing.T) {
	pod := parse(t, job+"        resources:\n          limits:\n            memory:\n").Objects[0].Pod
	assert.JSONEq(t, `{"memory": "0"}`, string(pod.Spec.Containers[1].Resources["limits"]))
}

func TestADumpRunsAsANewJob(t *testing.T) {
	for _, uid := range []string{"controller-uid", "batch.kubernetes.io/controller-uid"} {
		labels := "{" + uid + ": abc, job-name: old, app: kept}"
		dump := edit(job,
			"  name: pi\n", "  name: pi\n  uid: abc\n  creationTimestamp: 2030-01-01T00:00:00Z\n  managedFields: [{fieldsV1: {f:spec: {}}}]\n"+
				"  labels: "+labels+"\n  annotations: {jobplan/ledger: x, jobplan/seal: x}\n",
			"  template:\n", "  selector: {matchLabels: {"+uid+": abc}}\n  template:\n    metadata: {creationTimestamp: null, labels: "+labels+"}\n",
		) + "status: {succeeded: 1, completedIndexes: 0, fromTheFuture: true}\n"
		object := parse(t, dump).Objects[0]
		assert.Nil(t, object.Job.Selector)
		assert.Equal(t, map[string]string{"app": "kept"}, object.Labels)
		assert.Equal(t, map[string]string{"app": "kept"}, object.Job.Template.Metadata.Labels)
		assert.NotRegexp(t, "abc|old|status|2030|ledger|managedFields", asJSON(t, dump))

		manual := parse(t, edit(dump, "  suspend: false", "  manualSelector: true")).Objects[0]
		assert.Equal(t, map[string]string{uid: "abc"}, manual.Job.Selector.MatchLabels)
	}
}

func TestGeneratedNamesDifferAndRepeat(t *testing.T) {
	one := edit(job, "name: pi", "generateName: pi-") + "---\n"
	objects := parse(t, one+one).Objects
	assert.NotEqual(t, objects[0].Name, objects[1].Name)
	// A run that is resumed finds its Jobs by these names, so they can never change.
	assert.Equal(t, "pi-n7gn7", objects[0].Name)
	assert.Len(t, parse(t, edit(one, "pi-", strings.Repeat("a", 100))).Objects[0].Name, 63)
}

func annotated(text, at, extensions string) string {
	indent := strings.Repeat(" ", len(at)-len(strings.TrimLeft(at, " ")))
	return edit(text, at, indent+"annotations: {jobplan/extensions: '"+extensions+"'}\n"+at)
}

func TestExtensionsComeFromTheAnnotation(t *testing.T) {
	text := annotated(job, "  name: pi", `{"runTimeoutSeconds": 5}`)
	assert.Equal(t, jobctl.Extensions{RunTimeoutSeconds: jobctl.Ptr[int64](5)}, parse(t, text).Objects[0].Job.Extensions)
	assert.Equal(t, asJSON(t, text), asJSON(t, asJSON(t, text)))

	text = edit(annotated(cronJob, "  name: nightly", `{"catchUp": 3}`),
		"  jobTemplate:\n", "  jobTemplate:\n    metadata: {annotations: {jobplan/extensions: '{\"runTimeoutSeconds\": 7}'}}\n")
	spec := parse(t, asJSON(t, text)).Objects[0].CronJob
	assert.EqualValues(t, 3, spec.Extensions.CatchUp)
	assert.EqualValues(t, 7, *spec.JobTemplate.Spec.Extensions.RunTimeoutSeconds)
}

func TestFaultsNameFileLineObjectAndField(t *testing.T) {
	const (
		pi         = `Job "pi": `
		containers = pi + "spec.template.spec.containers"
		extensions = `:4: Job "pi": metadata.annotations[jobplan/extensions]`
	)
	for _, c := range []struct{ text, want string }{
		{edit(job, "parallelism", "paralellism"), ":6: " + pi + "spec.paralellism: unknown field: did you mean parallelism?"},
		{edit(job, "parallelism", "Parallelism"), ":6: " + pi + "spec.Parallelism: unknown field: did you mean parallelism?"},
		{edit(jobJSON, "suspend", "paused"), ":2: " + pi + "spec.paused: unknown field"},
		{job + "      backoffLimit: 1\n", ":16: " + pi + "spec.template.spec.backoffLimit: unknown field: it belongs in spec"},
		{cronJob + "  backoffLimit: 1\n", `:11: CronJob "nightly": spec.backoffLimit: unknown field: it belongs in spec.jobTemplate.spec`},
		{job + "  schedule: x\n", ":16: " + pi + "spec.schedule: unknown field: it belongs in the spec of a CronJob"},
		{job + "  name: x\n", ":16: " + pi + "spec.name: unknown field: it belongs in metadata"},
		{job + "        limits: {}\n", ":16: " + containers + "[1].limits: unknown field: it belongs in a container's resources"},
		{job + "  active_deadline_seconds: 1\n", ":16: " + pi + "spec.active_deadline_seconds: unknown field: did you mean activeDeadlineSeconds?"},
		{job + "status:\n  active: 1\n  backoffLimit: 1\n", ":18: " + pi + "status.backoffLimit: unknown field: it belongs in spec"},
		{job + "        args:\n        - echo a: b\n", ":17: " + containers + "[1].args[0]: must be a string in quotes, not a mapping"},
		{edit(job, "batch/v1", "batch.k8s.io/v1"), ":1: " + pi + `apiVersion: must be batch/v1, not "batch.k8s.io/v1"`},
		{edit(cronJob, "batch/v1beta1", "v1", "CronJob", "Cronjob"), `:2: Cronjob "nightly": kind: must be Job or CronJob, not "Cronjob"`},
		{edit(job, "  name: pi\n", "  name: pi\n  annotations: {A.b/C: x, a!: x}\n"), ":5: " + pi + `metadata.annotations[a!]: key "a!" must begin and end with an ASCII letter or digit`},
		{job + "    metadata: {annotations: {a!: x}}\n", ":16: " + pi + `spec.template.metadata.annotations[a!]: key "a!" must begin and end with an ASCII letter or digit`},
		{cronJob + "    metadata: {labels: {a: b!}}\n", `:11: CronJob "nightly": spec.jobTemplate.metadata.labels[a]: label value "b!" must begin and end with an ASCII letter or digit`},
		{service + "---\n" + job + "       image: x\n  completions: 1\n", ":20: is not valid YAML: did not find expected key (check the indentation and the quotes)"},
		{job + "        args:\n          - a\n          image: x", ":18: is not valid YAML: did not find expected '-' indicator (check the indentation and the quotes)"},
		{job + "        args:\n        - *.txt\n", ":17: is not valid YAML: did not find expected alphabetic or numeric character (a value that begins with *, @ or % needs quotes)"},
		{edit(job, ": 2", ":2"), ":6: is not valid YAML: mapping values are not allowed in this context (put a space after the colon)"},
		{job + "  extensions: {}\n", ":16: " + pi + "spec.extensions: unknown field: extensions go in the annotation jobplan/extensions"},
		{job + "  parallelism: 3\n", ":16: " + pi + "spec.parallelism: duplicate key: it is also on line 6"},
		{edit(jobJSON, `"completions":null`, `"suspend":true`), ":2: " + pi + "spec.suspend: duplicate key: it is also on line 2"},
		{"kind: Service\n" + edit(job, "batch/v1", "v1"), `:3: Service "pi": kind: duplicate key: it is also on line 1 (is a --- missing between two objects?)`},
		{edit(job, ": 2", `: "2"`), ":6: " + pi + `spec.parallelism: must be a whole number, not the string "2"`},
		{edit(job, ": 2", ": 2.5"), ":6: " + pi + "spec.parallelism: must be a whole number, not the number 2.5"},
		{edit(job, ": 2", ": 4294967298"), ":6: " + pi + "spec.parallelism: must be a whole number of 32 bits, not the number 4294967298"},
		{edit(job, ": 2", ": -1"), ":6: " + pi + "spec.parallelism: must be at least 0, not -1"},
		{job + "        args: [sleep, 5]\n", ":16: " + containers + "[1].args[1]: must be a string in quotes, not the number 5"},
		{job + "        args: [yes]\n", ":16: " + containers + "[1].args[0]: must be a string in quotes, not the boolean yes"},
		{job + "        args: ls\n", ":16: " + containers + `[1].args: must be a list, not the string "ls"`},
		{job + "        image: {{ .Image }}\n", ":16: " + containers + "[1].image: must be a string, not a mapping"},
		{job + "        env: [{name: a=b}]\n", ":16: " + containers + `[1].env[0].name: must be printable ASCII without =, not "a=b"`},
		{job + "        resources: {limits: {memory: 1GB}}\n", ":16: " + containers + `[1].resources.limits[memory]: must be a quantity such as 500m or 2Gi, not the string "1GB"`},
		{edit(job, "name: b", "name: a"), ":14: " + containers + `[1].name: "a" is the name of another container`},
		{edit(job, "containers", "initContainers"), ":9: " + containers + ": is required"},
		{edit(job, "batch/v1", "v1"), ":1: " + pi + `apiVersion: must be batch/v1, not "v1"`},
		{edit(job, "batch/v1", "batch/v1beta1"), ":1: " + pi + `apiVersion: must be batch/v1, not "batch/v1beta1"`},
		{job + "      nodeSelector: {on: x}\n", ":16: " + pi + "spec.template.spec.nodeSelector[on]: put the key in quotes, or kubectl takes it for the boolean on"},
		{job + "        args: [a]\n        <<: {args: [b]}\n        args: [c]\n", ":18: " + containers + "[1].args: duplicate key: it is also on line 16"},
		{job + "        resources: {limits: {memory: ''}}\n", ":16: " + containers + `[1].resources.limits[memory]: must be a quantity such as 500m or 2Gi, not the string ""`},
		{edit(job, "kind: Job", "kind: job"), `:2: job "pi": kind: must be Job or CronJob, not "job"`},
		{edit(job, "kind", "Kind"), `:1: object "pi": kind: is required: is "Kind" meant for it?`},
		{job + "---\n" + job, ":20: " + pi + "metadata.name: is taken by the Job at f.yaml:1"},
		{job + `"\e[2J\n": 1`, ":16: " + pi + `\x1b[2J\n: unknown field`},
		{annotated(job, "  name: pi", `{"runTimeout": 5}`), extensions + `: unknown field "runTimeout"`},
		{annotated(job, "  name: pi", `{"runTimeoutSeconds": 0}`), extensions + ".runTimeoutSeconds: must be at least 1, not 0"},
		{annotated(job, "  name: pi", `{"runTimeoutSeconds": "5"}`), extensions + `.runTimeoutSeconds: must be a whole number, not a JSON string`},
		{annotated(job, "  name: pi", `{`), extensions + ": is not valid JSON: unexpected end of JSON input"},
		{edit(cronJob, `"0 3 * * *"`, "*/5 * * * *"), ":6: is not valid YAML: did not find expected alphabetic or numeric character (a schedule that begins with * or @ needs quotes)"},
		{strings.Split(cronJob, "  jobTemplate")[0], `:5: CronJob "nightly": spec.jobTemplate: is required`},
		{edit(job, "π", "\xe9"), ":13: is not UTF-8: save the file as UTF-8"},
		{edit(job, "name: pi", "name: Pi $"), `:4: Job "Pi $": metadata.name: must hold only lower-case letters, digits, '-' and '.', with a letter or digit at each end and on both sides of a '.'`},
		{edit(job, "  name: pi", "\tname: pi"), ":4: is not valid YAML: found character that cannot start any token (indent with spaces, not tabs)"},
		{edit(job, "apiVersion: ", "apiVersion:\u00a0"), ":1: is not valid YAML: mapping values are not allowed in this context (there is a no-break space in place of a space)"},
		{"```yaml\n" + job, ":1: is not valid YAML: found character that cannot start any token (remove the Markdown fence)"},
		{jobJSON + "\n\n" + edit(jobJSON, `"name":"b",`, `"name":"b" `), `:7: is not valid JSON: invalid character '"' after object key:value pair`},
		{strings.TrimSuffix(jobJSON, "}") + "\n", ":3: is not valid JSON: unexpected end of JSON input"},
		{annotated(cronJob, "  name: nightly", `{"notAfter": "2030-01-02"}`),
			`:4: CronJob "nightly": metadata.annotations[jobplan/extensions].notAfter: must be a time in RFC 3339, such as 2030-01-31T09:00:00Z`},
		{annotated(cronJob, "  name: nightly", `{"alsoAt": "@daily"}`),
			`:4: CronJob "nightly": metadata.annotations[jobplan/extensions].alsoAt: must be a list, not a JSON string`},
		{annotated(cronJob, "  name: nightly", `{"backfill": {"request": 1, "from": "2030-01-01T00:00:00Z", "to": "2030-01-02"}}`),
			`:4: CronJob "nightly": metadata.annotations[jobplan/extensions].backfill.to: must be a time in RFC 3339, such as 2030-01-31T09:00:00Z`},
		{"hello", `:1: is not a Kubernetes object, but the string "hello"`},
		{"# nothing\n", ": no Job, CronJob or JobSet found"},
		{service, `: no Job, CronJob or JobSet found, only Service "web" (v1)`},
	} {
		set, err := manifest.Parse("f.yaml", []byte(c.text))
		assert.EqualError(t, err, "f.yaml"+c.want) //nolint:testifylint // show every case that fails
		assert.Empty(t, set.Objects)
	}
}

func TestInputPastALimitIsRefused(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	chain := "a0: &a0 []\n"
	for i := 1; i < 300; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d {<<: [%s]}\n", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
		chain += fmt.Sprintf("a%d: &a%[1]d [*a%d]\n", i, i-1)
	}
	for _, c := range []struct{ text, want string }{
		{bomb, "aliases that expand to more than 16 MiB"},
		{"a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a,", 20) + "]", "aliases that expand"},
		{"a: &a [*a]", `the anchor "a" contains itself`},
		{chain, "nested more than 200 levels"},
		{strings.Repeat("[", 300) + strings.Repeat("]", 300), "nested more than 200 levels"},
		{strings.Repeat("[", 1<<20), "nested more than 200 levels"},
		{job + "        args: [" + strings.Repeat("a,", 200_000) + "]", `f.yaml:16: Job "pi": has more than 200000 values`},
		{strings.Repeat("---\nhello\n", 1000), "has more faults than these"},
	} {
		_, err := manifest.Parse("f.yaml", []byte(c.text))
		require.ErrorContains(t, err, c.want)
		assert.Less(t, len(err.Error()), 5000)
	}
	_, err := manifest.Load(endless{}, "-")
	require.EqualError(t, err, "standard input: is larger than 16 MiB")
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestLoadReadsSeveralFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("web.yaml", []byte(service), 0o600))
	set, err := manifest.Load(strings.NewReader(job), "web.yaml", "-")
	require.NoError(t, err)
	assert.Equal(t, []string{`web.yaml:1: skipped Service "web" (v1)`}, set.Notes)
	require.EqualError(t, set.Objects[0].Blame(jobctl.FieldErrors{{Path: "spec.x", Detail: "is bad"}}), `standard input:1: Job "pi": spec.x: is bad`)
	require.NoError(t, set.Objects[0].Blame(nil))

	_, err = manifest.Load(io.MultiReader(), "missing.yaml")
	assert.ErrorContains(t, err, "missing.yaml: cannot be read: ")
}

func TestAdmissionAgreesWithAnAPIServer(t *testing.T) {
	var cases []byte
	for _, pkg := range []string{"jobctl", "cronctl"} {
		data, err := os.ReadFile(filepath.Join("..", "..", pkg, "testdata", "admission.jsonl"))
		require.NoError(t, err)
		cases = append(cases, data...)
	}
	for line := range strings.Lines(string(cases)) {
		var c struct {
			Case, Name, Kind, Differs string
			Spec                      json.RawMessage
			Valid                     bool
			Fields                    []string
			Defaulted                 map[string]any
		}
		require.NoError(t, json.Unmarshal([]byte(line), &c))
		t.Run(c.Case, func(t *testing.T) {
			text := fmt.Sprintf(`{"apiVersion":"batch/v1","kind":%q,"metadata":{"name":%q},"spec":%s}`, c.Kind, c.Name, c.Spec)
			_, err := manifest.Parse("f.json", []byte(text))
			require.Equal(t, c.Valid == (c.Differs == ""), err == nil, "%v", err)
			if c.Differs != "" {
				return
			}
			for _, field := range c.Fields {
				require.ErrorContains(t, err, ": "+field+": ")
			}
			if c.Valid {
				var objects []struct{ Spec map[string]any }
				require.NoError(t, json.Unmarshal([]byte(asJSON(t, text)), &objects))
				assert.Subset(t, objects[0].Spec, c.Defaulted)
			}
		})
	}
}

// Whatever is accepted can be printed, and reads back as the same.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{job, cronJob, jobJSON, service, annotated(job, "  name: pi", `{"backoff":{}}`), "[&a {<<: {kind: List}}, *a]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := manifest.Parse("f.yaml", []byte(text)); err == nil {
			printed := asJSON(t, text)
			assert.Equal(t, printed, asJSON(t, printed))
		}
	})
}

func BenchmarkParse(b *testing.B) {
	for _, shape := range []struct {
		name, head, item string
		mebibytes        []int
	}{
		{"yaml", "", "---\n" + edit(job, "name: pi", "name: pi-%d"), []int{1, 10}},
		{"json", "", edit(jobJSON, `"pi"`, `"pi-%d"`), []int{1, 10}},
		{"env", job + "        env:\n", "        - {name: A%d, value: x}\n", []int{1}},
		{"keys", job + "      nodeSelector:\n", "        key%d: x\n", []int{1}},
	} {
		for _, mebibytes := range shape.mebibytes {
			text := []byte(shape.head)
			for i := 0; len(text) < mebibytes<<20; i++ {
				text = fmt.Appendf(text, shape.item, i)
			}
			b.Run(fmt.Sprintf("%s/%dMiB", shape.name, mebibytes), func(b *testing.B) {
				for b.Loop() {
					_, err := manifest.Parse("f.yaml", text)
					require.NoError(b, err)
				}
			})
		}
	}
}

func TestJobplansOwnKindOfCronJob(t *testing.T) {
	own := edit(cronJob, "batch/v1beta1", "jobplan.example.com/v1")
	assert.Equal(t, parse(t, cronJob).Objects[0].CronJob, parse(t, own).Objects[0].CronJob)

	extended := own + "  extensions: {jitterSeconds: 5, alsoAt: ['@weekly'], backfill: {request: 1, from: 2030-01-01T00:00:00Z, to: '2030-01-02T00:00:00Z'}}\n"
	for _, text := range []string{extended, asJSON(t, extended), extended + "status: {running: 0, ledger: 2.AAAA}\n"} {
		extensions := parse(t, text).Objects[0].CronJob.Extensions
		assert.EqualValues(t, 5, extensions.JitterSeconds)
		assert.Equal(t, []string{"@weekly"}, extensions.AlsoAt)
		assert.Equal(t, 2030, extensions.Backfill.From.Year())
	}

	for text, want := range map[string]string{
		own + "  extensions: {jiterSeconds: 5}":      `:11: CronJob "nightly": spec.extensions.jiterSeconds: unknown field`,
		own + "  extensions: {queue: 1}":             "spec.extensions.queue: must be true or false",
		own + "  extensions: {queue: true}":          `:11: CronJob "nightly": spec.extensions.queue: needs concurrencyPolicy Forbid`,
		own + "  extensions: {notAfter: 2030-01-02}": "spec.extensions.notAfter: must be a time",
		cronJob + "  extensions: {queue: true}":      "spec.extensions: unknown field",
		edit(extended, "  name: nightly", "  name: nightly\n  annotations: {jobplan/extensions: '{\"trigger\": 1}'}"): "cannot go with spec.extensions",
	} {
		_, err := manifest.Parse("f.yaml", []byte(text))
		assert.ErrorContains(t, err, want)
	}
}
