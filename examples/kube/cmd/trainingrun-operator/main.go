// Command trainingrun-operator runs the workers and the launcher of each TrainingRun as a set of Jobs.
package main

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"

	v1 "github.com/jobplan/jobplan/examples/kube/crd/v1"
	"github.com/jobplan/jobplan/examples/kube/reconciler"
	"github.com/jobplan/jobplan/jobctl/jobset"
)

func set(run *v1.TrainingRun) reconciler.Set {
	role := func(name string, pods int32, command []string, after ...jobset.Dependency) reconciler.Role {
		role := reconciler.Role{Name: name, DependsOn: after}
		job := &role.Template.Spec
		job.Parallelism, job.Completions, job.BackoffLimit = &pods, &pods, new(int32(0)) // any Pod's failure is the set's to judge
		job.Template.Labels, job.Template.Spec.RestartPolicy = run.Labels, corev1.RestartPolicyNever
		job.Template.Spec.Containers = []corev1.Container{{Name: "main", Image: run.Spec.Image, Command: command}}
		return role
	}
	workers := role("workers", run.Spec.Workers, run.Spec.WorkerCommand)
	launcher := role("launcher", 1, run.Spec.LauncherCommand, jobset.Dependency{Name: "workers", Status: jobset.DependencyReady})
	settings := run.Spec.Settings
	settings.SuccessPolicy = cmp.Or(settings.SuccessPolicy, &jobset.SuccessPolicy{Operator: jobset.All, TargetReplicatedJobs: []string{"launcher"}})
	return reconciler.Set{Settings: settings, Roles: []reconciler.Role{workers, launcher}, Status: &run.Status}
}

func main() {
	ctrl.SetLogger(klog.Background())
	options := ctrl.Options{LeaderElection: true, LeaderElectionID: "trainingruns", LeaderElectionNamespace: "jobplan"}
	options.Metrics.BindAddress = "0" // no port
	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), options)
	runtime.Must(err)
	v1.AddToScheme(mgr.GetScheme())
	runtime.Must(reconciler.Sets(mgr, set, reconciler.Options{}))
	runtime.Must(mgr.Start(ctrl.SetupSignalHandler()))
}
