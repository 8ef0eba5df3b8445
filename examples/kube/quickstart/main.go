// Quickstart plans the first Pods of a batch/v1 Job, with no cluster.
package main

import (
	"fmt"
	"log"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/jobplan/jobplan/examples/kube"
)

func main() {
	var object batchv1.Job
	object.Name, object.UID = "pi", "5f1c"
	object.Spec.Template.Spec.RestartPolicy = corev1.RestartPolicyNever

	job, err := kube.Job(&object)
	if err != nil {
		log.Fatal(err)
	}
	plan, err := kube.Reconcile(job, nil, time.Now(), 0)
	if err != nil {
		log.Fatal(err)
	}
	for _, creation := range plan.Create {
		pod := kube.NewPod(&object, job, creation)
		fmt.Println(pod.Name, "belongs to", pod.OwnerReferences[0].Name)
	}
}
