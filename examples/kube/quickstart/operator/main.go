// Command operator runs a Pod for each frame of each Render.
//
// +groupName=example.com
// +versionName=v1
// +kubebuilder:object:generate=true
package main

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/jobplan/jobplan/examples/kube"
	"github.com/jobplan/jobplan/examples/kube/reconciler"
	"github.com/jobplan/jobplan/jobctl"
)

// Render draws the frames of a scene.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
type Render struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec RenderSpec `json:"spec"`
	// +optional
	Status kube.JobStatus `json:"status,omitzero"`
}

// RenderSpec is every setting of a Job, and what to draw.
type RenderSpec struct {
	jobctl.Settings `json:",inline"`

	Scene string `json:"scene"`
}

// RenderList is a list of Renders.
// +kubebuilder:object:root=true
type RenderList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []Render `json:"items"`
}

func jobs(render *Render) []reconciler.Job {
	job := reconciler.Job{Settings: render.Spec.Settings, Status: &render.Status}
	job.Template.Spec.Containers = []corev1.Container{{Name: "draw", Image: "busybox", Command: []string{"echo", render.Spec.Scene}}}
	return []reconciler.Job{job}
}

func main() {
	ctrl.SetLogger(klog.Background())
	options := ctrl.Options{LeaderElection: true, LeaderElectionID: "renders", LeaderElectionNamespace: "default"}
	options.Metrics.BindAddress = "0" // no port
	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), options)
	runtime.Must(err)
	version := schema.GroupVersion{Group: "example.com", Version: "v1"}
	mgr.GetScheme().AddKnownTypes(version, &Render{}, &RenderList{})
	metav1.AddToGroupVersion(mgr.GetScheme(), version)
	runtime.Must(reconciler.Jobs(mgr, jobs, reconciler.Options{}))
	runtime.Must(mgr.Start(ctrl.SetupSignalHandler()))
}

//go:generate controller-gen object paths=.
