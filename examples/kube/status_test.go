package kube_test

import (
	"encoding/json"
	"os"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/jobplan/jobplan/examples/kube"
	"github.com/jobplan/jobplan/jobctl"
)

func TestAJobStatusHasEveryFieldOfTheLibrarys(t *testing.T) {
	for field := range reflect.TypeFor[jobctl.Status]().Fields() {
		_, ok := reflect.TypeFor[kube.JobStatus]().FieldByName(field.Name)
		assert.True(t, ok, field.Name)
	}
}

func TestAStatusOfTheFirstReleaseOpensAndSurvivesOrdinaryTools(t *testing.T) {
	text, err := os.ReadFile("../../jobctl/testdata/status-v1.json")
	require.NoError(t, err)
	var (
		plain, back jobctl.Status
		standard    kube.JobStatus
	)
	require.NoError(t, json.Unmarshal(text, &plain))
	require.NoError(t, json.Unmarshal(text, &standard))
	assert.True(t, plain.Equal(standard.Job()))

	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&plain)
	require.NoError(t, err)
	require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &back))
	assert.True(t, equality.Semantic.DeepEqual(plain, back))
	back.Ledger = jobctl.Ledger{}
	assert.False(t, equality.Semantic.DeepEqual(plain, back))
}

func TestOthersConditionsAreLeftAlone(t *testing.T) {
	theirs := metav1.Condition{Type: "Admitted", Status: metav1.ConditionTrue, ObservedGeneration: 1}
	status := kube.JobStatus{Conditions: []metav1.Condition{theirs}}
	planned := status.Job()
	planned.Conditions = append(planned.Conditions, jobctl.Condition{Type: jobctl.Suspended, Status: jobctl.True, LastTransitionTime: noon})
	status.Set(planned, 2)
	assert.Equal(t, []metav1.Condition{theirs, {Type: "Suspended", Status: metav1.ConditionTrue, ObservedGeneration: 2, LastTransitionTime: at(0)}}, status.Conditions)
}
