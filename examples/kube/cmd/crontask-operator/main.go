// Command crontask-operator makes a Task at each tick of each CronTask.
package main

import (
	"k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/jobplan/jobplan/cronctl"
	v1 "github.com/jobplan/jobplan/examples/kube/crd/v1"
	"github.com/jobplan/jobplan/examples/kube/reconciler"
	"github.com/jobplan/jobplan/jobctl"
)

func schedule(cron *v1.CronTask) reconciler.Schedule[*v1.Task] {
	newTask := func(cronctl.Creation) *v1.Task {
		return &v1.Task{ObjectMeta: ctrl.ObjectMeta{Labels: cron.Labels}, Spec: cron.Spec.Task}
	}
	return reconciler.Schedule[*v1.Task]{Settings: cron.Spec.Settings, NewRun: newTask, Status: &cron.Status}
}

func verdict(task *v1.Task) (jobctl.Condition, bool) { return task.Status.Job().Verdict() }

func main() {
	ctrl.SetLogger(klog.Background())
	options := ctrl.Options{LeaderElection: true, LeaderElectionID: "crontasks", LeaderElectionNamespace: "jobplan"}
	options.Metrics.BindAddress = "0" // no port
	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), options)
	runtime.Must(err)
	v1.AddToScheme(mgr.GetScheme())
	runtime.Must(reconciler.Schedules(mgr, schedule, verdict, reconciler.Options{}))
	runtime.Must(mgr.Start(ctrl.SetupSignalHandler()))
}
