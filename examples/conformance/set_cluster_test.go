package conformance

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/go-logr/logr"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/jobset/api/jobset/v1alpha2"
	"sigs.k8s.io/jobset/pkg/controllers"
)

// setCluster holds one set and its Jobs. Deletion is in the foreground: a Job stays until an event removes it.
type setCluster struct {
	set  *v1alpha2.JobSet
	jobs map[string]*batchv1.Job
	// removed has the Jobs that have gone, and births counts the Jobs that have had each name.
	removed map[string]*batchv1.Job
	births  map[string]int

	now     time.Time
	wake    time.Time
	expired bool
	writes  int
}

func newSetCluster(set *v1alpha2.JobSet) *setCluster {
	return &setCluster{set: set.DeepCopy(), jobs: map[string]*batchv1.Job{}, removed: map[string]*batchv1.Job{}, births: map[string]int{}, now: epoch}
}

// sortedJobs lists by name, which is also by role and index.
func sortedJobs(jobs map[string]*batchv1.Job) (list []*batchv1.Job) {
	for _, name := range slices.Sorted(maps.Keys(jobs)) {
		list = append(list, jobs[name])
	}
	return list
}

func (c *setCluster) create(job *batchv1.Job) {
	c.births[job.Name]++
	job.UID, job.CreationTimestamp = types.UID(job.Name+"-"+strconv.Itoa(c.births[job.Name])), metav1.NewTime(c.now)
	c.jobs[job.Name] = must(jobAdmission.create(job))
	c.writes++
}

// update lets a suspended Job lose its Pods at once, as its own controller would have it.
func (c *setCluster) update(job *batchv1.Job) {
	if *job.Spec.Suspend {
		job.Status.Active, job.Status.Ready = 0, nil
	}
	old := c.jobs[job.Name]
	job.ResourceVersion, old.ResourceVersion = "1", "1"
	stored := must(jobAdmission.update(old, job))
	stored.Status, c.jobs[job.Name] = job.Status, stored
	if asJSON(old.Spec) != asJSON(stored.Spec) {
		c.writes++
	}
}

func (c *setCluster) delete(name string) {
	c.jobs[name].DeletionTimestamp = &metav1.Time{Time: c.now}
	c.writes++
}

// setClient is as much of a controller-runtime client as JobSet's reconciler calls. Like a cache, it
// hands out deep copies.
type setClient struct {
	client.Client
	*setCluster
	// The reconciler creates and deletes from several goroutines.
	sync.Mutex
	// list returns the Jobs that the reconciler is shown.
	list    func() []*batchv1.Job
	excused setExcuses
	service corev1.Service
	resized bool
}

// newSetReconciler returns one sync of JobSet's reconciler.
func newSetReconciler(c *setClient) func() reconcile.Result {
	log.SetLogger(logr.Discard())
	scheme := runtime.NewScheme()
	check(v1alpha2.AddToScheme(scheme))
	reconciler := controllers.NewJobSetReconciler(c, scheme, &events.FakeRecorder{})
	request := reconcile.Request{NamespacedName: client.ObjectKeyFromObject(c.set)}
	return func() reconcile.Result { return must(reconciler.Reconcile(context.Background(), request)) }
}

func (c *setClient) Get(_ context.Context, key client.ObjectKey, obj client.Object, _ ...client.GetOption) error {
	if set, ok := obj.(*v1alpha2.JobSet); ok {
		c.set.DeepCopyInto(set)
	} else if c.service.Name == key.Name {
		c.service.DeepCopyInto(obj.(*corev1.Service))
	} else {
		return apierrors.NewNotFound(corev1.Resource("services"), key.Name)
	}
	return nil
}

func (c *setClient) List(_ context.Context, list client.ObjectList, _ ...client.ListOption) error {
	jobs := c.list()
	items := make([]batchv1.Job, len(jobs))
	for i, job := range jobs {
		job.DeepCopyInto(&items[i])
	}
	list.(*batchv1.JobList).Items = items
	return nil
}

func (c *setClient) Create(_ context.Context, obj client.Object, _ ...client.CreateOption) error {
	c.Lock()
	defer c.Unlock()
	if job, ok := obj.(*batchv1.Job); !ok {
		c.service = *obj.(*corev1.Service)
	} else if !c.excused[createsNoneSuspended] || !*job.Spec.Suspend {
		delete(c.removed, job.Name)
		c.create(job)
	}
	return nil
}

func (c *setClient) Delete(_ context.Context, obj client.Object, _ ...client.DeleteOption) error {
	c.Lock()
	defer c.Unlock()
	switch _, isSet := obj.(*v1alpha2.JobSet); {
	case isSet:
		c.expired = true
	case c.jobs[obj.GetName()] != nil:
		c.delete(obj.GetName())
	}
	return nil
}

func (c *setClient) Update(_ context.Context, obj client.Object, _ ...client.UpdateOption) error {
	job := obj.(*batchv1.Job).DeepCopy()
	if c.excused[replacesLabels] && *c.jobs[job.Name].Spec.Suspend && !*job.Spec.Suspend {
		c.followTemplate(job)
	}
	job.Status = c.jobs[job.Name].Status
	c.update(job)
	return nil
}

func (c *setClient) Patch(ctx context.Context, obj client.Object, _ client.Patch, _ ...client.PatchOption) error {
	if obj.(*batchv1.Job).Spec.Parallelism == nil {
		return nil // every sync clears the sizes that a template leaves out, and the defaults put them back
	}
	c.resized = true
	return c.Update(ctx, obj)
}

func (c *setClient) Status() client.SubResourceWriter { return setStatusWriter{cluster: c.setCluster} }

type setStatusWriter struct {
	client.SubResourceWriter
	cluster *setCluster
}

func (w setStatusWriter) Update(_ context.Context, obj client.Object, _ ...client.SubResourceUpdateOption) error {
	w.cluster.set.Status = *obj.(*v1alpha2.JobSet).Status.DeepCopy()
	w.cluster.writes++
	return nil
}
