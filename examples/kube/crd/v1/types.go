// Package v1 shows how custom resources embed the library's settings and status. A
// Task is a Job, and a CronTask a CronJob, each with a template of its own.
//
// +groupName=jobplan.example.com
// +kubebuilder:object:generate=true
package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/jobctl"
)

//go:generate controller-gen object crd paths=. output:crd:dir=..

// GroupVersion is where the API server serves these types.
var GroupVersion = schema.GroupVersion{Group: "jobplan.example.com", Version: "v1"}

// AddToScheme registers the types with a client's scheme.
func AddToScheme(scheme *runtime.Scheme) {
	scheme.AddKnownTypes(GroupVersion, &Task{}, &TaskList{}, &CronTask{}, &CronTaskList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
}

// Task runs a command until it has succeeded often enough.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
type Task struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec TaskSpec `json:"spec"`
	// +optional
	Status jobctl.Status `json:"status,omitzero"`
}

// TaskSpec is every setting of a Job, and what to run.
type TaskSpec struct {
	jobctl.Settings `json:",inline"`

	// Command is the program and its arguments.
	Command []string `json:"command"`
}

// CronTask starts a Task at each tick of a schedule.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
type CronTask struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec CronTaskSpec `json:"spec"`
	// +optional
	Status cronctl.Status `json:"status,omitzero"`
}

// CronTaskSpec is every setting of a CronJob, and what to start.
type CronTaskSpec struct {
	cronctl.Settings `json:",inline"`

	// Task is the spec of each run.
	Task TaskSpec `json:"task"`
}

// TaskList is a list of Tasks.
// +kubebuilder:object:root=true
type TaskList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []Task `json:"items"`
}

// CronTaskList is a list of CronTasks.
// +kubebuilder:object:root=true
type CronTaskList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []CronTask `json:"items"`
}
