//go:build linux || darwin

package process_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobplan/jobplan/examples/process"
	"github.com/jobplan/jobplan/jobctl"
)

func TestCheckNamesWhatCannotBeHonoured(t *testing.T) {
	from := func(source string) string { return "args: [ls], env: [{name: A, valueFrom: {" + source + "}}]" }
	doubling := "{name: A, value: x}"
	for range 60 {
		doubling += `, {name: A, value: "$(A)$(A)"}`
	}
	for fields, want := range map[string]string{
		"image: busybox":    "command",
		"args: [--verbose]": "command",
		`args: [ls, "a\0"]`: "args[1]",

		"args: [ls], volumeMounts: [{name: a, mountPath: /a}]":   "volumeMounts",
		"args: [ls], volumeDevices: [{name: a, devicePath: /a}]": "volumeDevices",
		"args: [ls], envFrom: [{secretRef: {name: a}}]":          "envFrom",
		"args: [ls], lifecycle: {preStop: {sleep: {}}}":          "lifecycle",
		"args: [ls], startupProbe: {exec: {}}":                   "startupProbe",
		"args: [ls], livenessProbe: {exec: {}}":                  "livenessProbe",
		"args: [ls], restartPolicy: Always":                      "restartPolicy",
		"args: [ls], restartPolicyRules: [{action: Restart}]":    "restartPolicyRules",
		"args: [ls], env: [" + doubling + "]":                    "env[21].value",

		from("secretKeyRef: {name: a, key: b}"):          "env[0].valueFrom.secretKeyRef",
		from("configMapKeyRef: {name: a, key: b}"):       "env[0].valueFrom.configMapKeyRef",
		from("resourceFieldRef: {resource: limits.cpu}"): "env[0].valueFrom.resourceFieldRef",
		from("fileKeyRef: {key: b}"):                     "env[0].valueFrom.fileKeyRef",
		from("fieldRef: {fieldPath: status.phase}"):      "env[0].valueFrom.fieldRef.fieldPath",
		from(""): "env[0].valueFrom",
	} {
		object, err := parse("", only("{name: main, "+fields+"}"))
		require.NoError(t, err)
		var faults jobctl.FieldErrors
		require.ErrorAs(t, process.Check(object.Pod), &faults, fields)
		require.Len(t, faults, 1, fields)
		assert.Equal(t, "spec.template.spec.containers[0]."+want, faults[0].Path)
	}
}

func TestCreateNeedsATemplateThatPassesCheck(t *testing.T) {
	object, err := parse("", only("{name: main}"))
	require.NoError(t, err)
	b := newBench(t, process.Options{})
	require.ErrorContains(t, b.Add(b.job, "", object.Pod), "command")
	assert.ErrorContains(t, b.Create(t.Context(), b.job, []jobctl.Creation{{Name: "a"}}), "call Add first")
}

func BenchmarkJob(b *testing.B) {
	for _, size := range []struct {
		pods, parallelism int
		command           string
	}{{10, 10, "'true'"}, {1000, 10, "'true'"}, {10000, 10, "'true'"}, {1000, 1000, "sleep, '10'"}, {10000, 10000, "sleep, '10'"}} {
		b.Run(fmt.Sprintf("pods=%d/parallelism=%d", size.pods, size.parallelism), func(b *testing.B) {
			for b.Loop() {
				e := newBench(b, process.Options{})
				e.add(fmt.Sprintf("completions: %d, parallelism: %d", size.pods, size.parallelism), only("{name: main, command: ["+size.command+"]}"))
				require.EqualValues(b, size.pods, e.finish().job.Status.Succeeded)
				require.Zero(b, e.job.Status.Failed)
				require.NoError(b, e.Close(b.Context()))
			}
		})
	}
}
