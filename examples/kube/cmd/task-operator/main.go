// Command task-operator runs the Pods of each Task.
package main

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"

	v1 "github.com/jobplan/jobplan/examples/kube/crd/v1"
	"github.com/jobplan/jobplan/examples/kube/reconciler"
)

func jobs(task *v1.Task) []reconciler.Job {
	job := reconciler.Job{Settings: task.Spec.Settings, Status: &task.Status}
	job.Template.Labels = task.Labels
	job.Template.Spec.Containers = []corev1.Container{{Name: "main", Image: task.Spec.Image, Command: task.Spec.Command}}
	return []reconciler.Job{job}
}

func main() {
	ctrl.SetLogger(klog.Background())
	options := ctrl.Options{LeaderElection: true, LeaderElectionID: "tasks", LeaderElectionNamespace: "jobplan"}
	options.Metrics.BindAddress = "0" // no port
	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), options)
	runtime.Must(err)
	v1.AddToScheme(mgr.GetScheme())
	runtime.Must(reconciler.Jobs(mgr, jobs, reconciler.Options{}))
	runtime.Must(mgr.Start(ctrl.SetupSignalHandler()))
}
