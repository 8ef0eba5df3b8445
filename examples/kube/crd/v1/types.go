// Package v1 has custom resources that embed the library's settings and status. A Task is a
// Job, and a CronTask a CronJob, each with a template of its own. A CronJob starts batch/v1 Jobs,
// and a TrainingRun is a set of them.
//
// +groupName=jobplan.example.com
// +kubebuilder:object:generate=true
package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/examples/kube"
	"github.com/jobplan/jobplan/jobctl"
)

//go:generate controller-gen object crd paths=. output:crd:dir=..

// GroupVersion is where the API server serves these types.
var GroupVersion = schema.GroupVersion{Group: "jobplan.example.com", Version: "v1"}

// AddToScheme registers the types with a client's scheme.
func AddToScheme(scheme *runtime.Scheme) {
	scheme.AddKnownTypes(GroupVersion, &Task{}, &TaskList{}, &CronTask{}, &CronTaskList{}, &CronJob{}, &CronJobList{}, &TrainingRun{}, &TrainingRunList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
}

// Task runs a command until it has succeeded often enough.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Status,type=string,JSONPath=`.status.conditions[?(@.type=="Progressing")].reason`
// +kubebuilder:printcolumn:name=Active,type=integer,JSONPath=.status.active
// +kubebuilder:printcolumn:name=Succeeded,type=integer,JSONPath=.status.succeeded
// +kubebuilder:printcolumn:name=Failed,type=integer,JSONPath=.status.failed
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=.metadata.creationTimestamp
type Task struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// +kubebuilder:validation:XValidation:rule="(self.?completionMode.orValue('NonIndexed') == 'Indexed') == (oldSelf.?completionMode.orValue('NonIndexed') == 'Indexed') && has(self.backoffLimitPerIndex) == has(oldSelf.backoffLimitPerIndex) && has(self.managedBy) == has(oldSelf.managedBy)",message="completionMode cannot be changed, and backoffLimitPerIndex and managedBy cannot be added or removed"
	Spec TaskSpec `json:"spec"`
	// +optional
	Status kube.JobStatus `json:"status,omitzero"`
}

// TaskSpec is every setting of a Job, and what to run.
type TaskSpec struct {
	jobctl.Settings `json:",inline"`

	// Image has the program.
	// +kubebuilder:default=busybox
	Image string `json:"image,omitempty"`
	// Command is the program and its arguments.
	Command []string `json:"command"`
}

// CronTask starts a Task at each tick of a schedule.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 52",message="the name must be at most 52 characters, which leaves room in the names of its Tasks"
// +kubebuilder:printcolumn:name=Schedule,type=string,JSONPath=.spec.schedule
// +kubebuilder:printcolumn:name=Zone,type=string,JSONPath=.spec.timeZone
// +kubebuilder:printcolumn:name=Active,type=integer,JSONPath=.status.running
// +kubebuilder:printcolumn:name=Last,type=date,JSONPath=.status.lastScheduleTime
// +kubebuilder:printcolumn:name=Next,type=string,JSONPath=.status.nextScheduleTime
// +kubebuilder:printcolumn:name=Status,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=.metadata.creationTimestamp
type CronTask struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec CronTaskSpec `json:"spec"`
	// +optional
	Status kube.CronStatus `json:"status,omitzero"`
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
