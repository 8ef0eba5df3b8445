package kube_test

import (
	"fmt"
	"log"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/jobplan/jobplan/cronctl"
	"github.com/jobplan/jobplan/examples/kube"
)

func ExampleReconcile() {
	object := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: "pi", UID: "0a1b"}}
	object.Spec.Template.Spec.RestartPolicy = corev1.RestartPolicyNever

	var pods []*corev1.Pod
	for !kube.Finished(object) {
		job, err := kube.Job(object)
		if err != nil {
			log.Fatal(err)
		}
		plan, err := kube.Reconcile(job, pods, time.Now(), 0)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(plan.Transitions)
		kube.SetJobStatus(object, plan.Status)
		for _, creation := range plan.Create {
			pod := kube.NewPod(object, job, creation)
			pod.Status.Phase = corev1.PodSucceeded
			pods = append(pods, pod)
		}
	}
	// Output:
	// [Started (JobStarted)]
	// [SuccessCriteriaMet (CompletionsReached) Complete (CompletionsReached)]
}

func ExampleCronJob() {
	created := time.Date(2030, 1, 1, 9, 30, 0, 0, time.UTC)
	object := &batchv1.CronJob{
		ObjectMeta: metav1.ObjectMeta{Name: "report", UID: "2c3d", CreationTimestamp: metav1.NewTime(created)},
		Spec:       batchv1.CronJobSpec{Schedule: "@hourly"},
	}
	cronJob, err := kube.CronJob(object)
	if err != nil {
		log.Fatal(err)
	}
	plan, err := cronctl.Reconcile(cronJob, kube.CronSnapshot(nil, created.Add(time.Hour), 0))
	if err != nil {
		log.Fatal(err)
	}
	kube.SetCronJobStatus(object, plan.Status)
	job := kube.NewJob(object, cronJob, plan.Create[0])
	fmt.Println(job.Annotations[cronctl.ScheduledAnnotation])
	// Output: 2030-01-01T10:00:00Z
}
