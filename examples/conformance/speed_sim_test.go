package conformance

import (
	"context"
	"fmt"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/kubernetes/pkg/controller/job"
	"k8s.io/utils/ptr"

	"github.com/jobplan/jobplan/examples/drive"
	"github.com/jobplan/jobplan/examples/kube"
	"github.com/jobplan/jobplan/jobctl"
	"github.com/jobplan/jobplan/jobctl/sim"
)

// simulationContests run ten Pods, three at a time, each of which succeeds after five seconds.
// Upstream is timed on client-go's fake, as a test of a controller would run it, and on this
// package's cluster, which does far less.
func simulationContests() []contest {
	object := newJob(batchv1.JobSpec{Template: plainTemplate(), Parallelism: ptr.To[int32](3), Completions: ptr.To[int32](10)})
	spec, stored := must(kube.JobSpec(object)), must(jobAdmission.create(object))
	against := func(name string, ratio int, simulate func(*batchv1.Job) *batchv1.Job) contest {
		return contest{"simulate a 3/10 Job, " + name, false, func(t *testing.T) lineup {
			ours := repeat(func(int) {
				job := must(jobctl.New(jobName, jobUID, spec))
				check(drive.Run(context.Background(), &job, sim.New(epoch, sim.Script(sim.Fate{Duration: 5 * time.Second})), nil))
				if job.Status.Succeeded != 10 {
					t.Fatal("jobplan did not complete the Job")
				}
			})
			theirs := repeat(func(int) {
				synctest.Test(t, func(t *testing.T) { require.EqualValues(t, 10, simulate(stored.DeepCopy()).Status.Succeeded) })
			})
			return lineup{ours: []entry{{contender{"", ours}, ratio, nil}}, peers: []contender{{"upstream, virtual clock", theirs}}}
		}}
	}
	return []contest{against("peer on client-go's fake", 100, simulateOnFake), against("peer on a bare store", 2, simulateOnCluster)}
}

func simulateOnCluster(object *batchv1.Job) *batchv1.Job {
	c := newCluster()
	c.jobs.put(object)
	c.podCreated = func(pod *corev1.Pod) {
		c.after(5, func() { c.pods.edit(pod.Name, func(pod *corev1.Pod) { succeed(pod, now()) }) })
	}
	running := upstreamJobs(c)
	defer running.stop()
	for running.settle(); len(c.agenda) > 0; running.settle() {
		time.Sleep(time.Until(c.agenda[0].at))
		c.keepAppointments()
	}
	return must(c.jobs.get(jobName))
}

func simulateOnFake(object *batchv1.Job) *batchv1.Job {
	client := fake.NewSimpleClientset()
	client.PrependReactor("*", "*", clienttesting.ObjectReaction(&versioned{ObjectTracker: client.Tracker()}))
	ctx, cancel := context.WithCancel(context.Background())
	jobs, pods := client.BatchV1().Jobs(namespace), client.CoreV1().Pods(namespace)
	factory := informers.NewSharedInformerFactory(client, 0)
	defer factory.Shutdown()
	defer cancel()
	defer launch(func(ctx context.Context) runner {
		return must(job.NewController(ctx, client, factory.Core().V1().Pods(), factory.Batch().V1().Jobs(), nil, nil))
	})()
	factory.Start(ctx.Done())
	synctest.Wait()

	must(jobs.Create(ctx, object, metav1.CreateOptions{}))
	for {
		time.Sleep(5 * time.Second)
		if object = must(jobs.Get(ctx, jobName, metav1.GetOptions{})); isFinished(object) {
			return object
		}
		for _, pod := range must(pods.List(ctx, metav1.ListOptions{})).Items {
			if !hasEnded(&pod) {
				succeed(&pod, now())
				must(pods.UpdateStatus(ctx, &pod, metav1.UpdateOptions{}))
			}
		}
	}
}

// versioned adds the names, UIDs and resource versions that the fake lacks. The fake calls it under
// a lock.
type versioned struct {
	clienttesting.ObjectTracker
	version int
}

func (v *versioned) stamp(obj runtime.Object) runtime.Object {
	meta := obj.(metav1.Object)
	v.version++
	meta.SetResourceVersion(strconv.Itoa(v.version))
	if meta.GetName() == "" {
		meta.SetName(fmt.Sprint(meta.GetGenerateName(), v.version))
		meta.SetUID(types.UID(meta.GetName()))
	}
	return obj
}

func (v *versioned) Create(r schema.GroupVersionResource, obj runtime.Object, ns string, opts ...metav1.CreateOptions) error {
	return v.ObjectTracker.Create(r, v.stamp(obj), ns, opts...)
}

func (v *versioned) Update(r schema.GroupVersionResource, obj runtime.Object, ns string, opts ...metav1.UpdateOptions) error {
	return v.ObjectTracker.Update(r, v.stamp(obj), ns, opts...)
}

func (v *versioned) Patch(r schema.GroupVersionResource, obj runtime.Object, ns string, opts ...metav1.PatchOptions) error {
	return v.ObjectTracker.Patch(r, v.stamp(obj), ns, opts...)
}
