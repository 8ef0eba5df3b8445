//go:build linux

package e2e

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/jobplan/jobplan/cronctl"
	v1 "github.com/jobplan/jobplan/examples/kube/crd/v1"
	"github.com/jobplan/jobplan/examples/kube/internal/cluster"
)

type tick struct{ owner, at string }

func (s *cronScene) runsByTick() map[tick]int {
	s.mu.Lock()
	defer s.mu.Unlock()
	runs := map[tick]int{}
	for _, run := range s.made {
		runs[tick{metav1.GetControllerOf(run).Name, run.GetAnnotations()[cronctl.ScheduledAnnotation]}]++
	}
	return runs
}

var timestamp = regexp.MustCompile(`\d{4}-\d\d-\d\dT\S{8}Z`)

// No history is kept, so nothing but the ledger stands in the way of a tick's second run.
func TestSchedulesKilledAtRandom(t *testing.T) {
	owners, period, lasts := 10, time.Second, 6*time.Second
	if *long {
		owners, period, lasts = 200, 5*time.Second, 90*time.Second
	}
	forSchedules(t, func(t *testing.T, p *plane) {
		require.NoError(t, build()) // or ticks would pass meanwhile
		s, random := p.scene(t).cron(), rand.New(rand.NewPCG(1, 2))
		reasons := map[tick]string{}
		s.watch(s.ownerKind, func(_, owner client.Object) {
			var conditions []metav1.Condition
			switch owner := owner.(type) {
			case *v1.CronJob:
				conditions = owner.Status.Conditions
			case *v1.CronTask:
				conditions = owner.Status.Conditions
			}
			if c := meta.FindStatusCondition(conditions, "Skipped"); c != nil {
				for part := range strings.SplitSeq(c.Message, "; ") {
					times := timestamp.FindAllString(part, -1)
					for at, _ := time.Parse(time.RFC3339, times[0]); at.Format(time.RFC3339) <= times[len(times)-1]; at = at.Add(period) {
						reasons[tick{owner.GetName(), at.Format(time.RFC3339)}] = part[strings.LastIndex(part, "("):]
					}
				}
			}
		})
		created := map[string]time.Time{}
		for i := range owners {
			owner := s.startNamed(fmt.Sprint("work-", i), succeed, fmt.Sprintf(`schedule: "@every %v", successfulJobsHistoryLimit: 0`, period))
			created[owner.GetName()] = owner.GetCreationTimestamp().UTC()
		}
		kills := 0
		for start := time.Now(); kills < 3 || time.Since(start) < lasts; kills++ {
			process := p.run(t, "-request-timeout=4s")
			time.Sleep(time.Duration(random.Int64N(int64(2 * period))))
			process.Kill()
			if kills%4 == 1 { // an outage in which ticks are missed
				time.Sleep(2 * period)
			}
		}
		end := time.Now()
		p.run(t)

		var outcomes map[string]int
		eventually(t, "each tick to have a run or a reason", func() bool {
			runs := s.runsByTick()
			s.mu.Lock()
			defer s.mu.Unlock()
			outcomes = map[string]int{}
			for owner, from := range created {
				for at := from.Add(period); at.Before(end); at = at.Add(period) {
					k := tick{owner, at.Format(time.RFC3339)}
					outcomes[fmt.Sprint(runs[k], " runs ", reasons[k])]++
				}
			}
			return outcomes["0 runs "] == 0
		})
		t.Logf("%d kills; ticks by outcome: %v", kills, outcomes)
		for outcome := range outcomes {
			assert.Regexp(t, `^(1 runs |0 runs \(\w+\))$`, outcome)
		}
		assert.Positive(t, outcomes["1 runs "])
		for k, runs := range s.runsByTick() {
			assert.Equal(t, 1, runs, k)
		}
	})
}

func TestRunsThatOthersTouch(t *testing.T) {
	forSchedules(t, func(t *testing.T, p *plane) {
		p.run(t)
		patch := func(s *cronScene, run client.Object, text string) {
			require.NoError(s.t, s.typed.Patch(s.t.Context(), run, client.RawPatch(types.MergePatchType, s.json(text))))
		}
		p.playCron(t, map[string]func(*testing.T, *cronScene){
			"deleted": func(t *testing.T, s *cronScene) {
				s.start(cluster.Run, oneRun)
				require.NoError(t, s.typed.Delete(t.Context(), s.active(1), client.PropagationPolicy(metav1.DeletePropagationBackground)))
				s.awaitEvent("Missing", "")
				s.madeJust(1)
			},
			"lost": func(t *testing.T, s *cronScene) {
				s.start(cluster.Run, oneRun)
				run := s.active(1)
				patch(s, run, "metadata: {finalizers: null}")
				require.NoError(t, s.typed.Delete(t.Context(), run, client.PropagationPolicy(metav1.DeletePropagationBackground)))
				s.awaitEvent("Missing", "")
				s.madeJust(1)
			},
			"disowned": func(_ *testing.T, s *cronScene) {
				s.start(cluster.Run, oneRun)
				patch(s, s.active(1), "metadata: {ownerReferences: null}")
				s.active(0)
				s.awaitReleases()
			},
			"made by hand": func(t *testing.T, s *cronScene) {
				run := s.newRun("by-hand", cluster.Run)
				run.SetLabels(map[string]string{cluster.FateAnnotation: cluster.Run})
				run.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(s.start(succeed, `schedule: "@every 24h"`), s.ownerKind)})
				require.NoError(t, s.typed.Create(t.Context(), run))
				assert.Equal(t, "by-hand", s.active(1).GetName())
			},
			"name taken": func(t *testing.T, s *cronScene) {
				owner := s.start(succeed, `schedule: "@every 24h"`)
				settings := cronctl.Settings{Schedule: "@every 24h", Extensions: cronctl.Extensions{Trigger: 1}}
				cronJob := cronctl.CronJob{Name: work, UID: string(owner.GetUID()), Created: time.Now(), Spec: cronctl.Spec{Settings: settings}}
				plan, err := cronctl.Reconcile(cronJob, cronctl.Snapshot{Now: time.Now()})
				require.NoError(t, err)
				require.NoError(t, s.typed.Create(t.Context(), s.newRun(plan.Create[0].Name, succeed)))
				s.edit("spec: {extensions: {trigger: 1}}")
				s.awaitCondition("Skipped", "NameTaken")
				s.edit("spec: {extensions: {trigger: 2}}")
				s.awaitEvent("Succeeded", "")
			},
			"refused by a quota": func(t *testing.T, s *cronScene) {
				lift := s.exhaustQuota(corev1.ResourceName("count/" + strings.ToLower(s.runKind.Kind) + "s." + s.runKind.Group))
				eventually(t, "runs to be refused", func() bool { return s.typed.Create(t.Context(), s.newRun("probe", succeed), client.DryRunAll) != nil })
				s.start(succeed, oneRun)
				s.awaitEvent("FailedCreate", "exceeded quota")
				lift()
				s.awaitEvent("Succeeded", "")
				s.madeJust(1)
			},
			"on hold, it keeps outcomes until it is mended": func(_ *testing.T, s *cronScene) {
				s.start(cluster.Run, oneRun)
				s.active(1)
				ledger := s.status().Ledger.String()
				s.setStatus("{ledger: 1.oops}")
				s.awaitCondition("Ready", "DamagedLedger")
				s.exit(0, s.firstRunningPod())
				s.setStatus("{ledger: " + ledger + "}")
				s.awaitEvent("Succeeded", "")
				s.madeJust(1)
			},
			"on hold, it lets its namespace go": func(_ *testing.T, s *cronScene) {
				s.start(cluster.Run, oneRun)
				s.active(1)
				s.setStatus("{ledger: 1.oops}")
				s.awaitCondition("Ready", "DamagedLedger")
				s.deleteNamespace()
			},
			"with its status refused, it lets its namespace go": func(_ *testing.T, s *cronScene) {
				s.start(cluster.Run, oneRun)
				s.active(1)
				s.freezeStatus(s.owner())
				s.deleteNamespace()
			},
		})
	})
}

func (s *scene) firstRunningPod() corev1.Pod {
	s.t.Helper()
	eventually(s.t, "a running Pod", func() bool { return s.firstPod().Status.Phase == corev1.PodRunning })
	return s.firstPod()
}

func TestDeletionLeavesNoRunOnTheFinalizer(t *testing.T) {
	t.Parallel()
	for name, down := range map[string]bool{"the program runs": false, "the program is down": true} {
		test := func(t *testing.T, p *plane) {
			process := p.run(t)
			scenes := map[metav1.DeletionPropagation]*cronScene{}
			for _, policy := range []metav1.DeletionPropagation{metav1.DeletePropagationBackground, metav1.DeletePropagationForeground, metav1.DeletePropagationOrphan, ""} {
				scenes[policy] = p.scene(t).cron()
				scenes[policy].start(cluster.Run, oneRun)
				scenes[policy].active(1)
			}
			if down {
				process.Kill()
			}
			for policy, s := range scenes {
				if policy == "" {
					require.NoError(t, p.Client.CoreV1().Namespaces().Delete(t.Context(), s.namespace, metav1.DeleteOptions{}))
				} else {
					require.NoError(t, s.typed.Delete(t.Context(), s.owner(), client.PropagationPolicy(policy)))
				}
			}
			if down {
				p.run(t)
			}
			for policy, s := range scenes {
				s.awaitReleases()
				eventually(t, "the runs to go", func() bool { return policy == metav1.DeletePropagationOrphan == (len(s.runs()) == 1) })
			}
		}
		t.Run(name, func(t *testing.T) { forSchedules(t, test) })
	}
}

func TestARunThatTheCacheOrTheAnswerDoesNotShow(t *testing.T) {
	forSchedules(t, func(t *testing.T, p *plane) {
		s := p.scene(t).cron()
		l := newLink(t, s.scene, strings.ToLower(s.runKind.Kind)+"s")
		process := p.run(t)
		s.start(cluster.Run, `schedule: "@every 24h", concurrencyPolicy: Forbid`)
		s.active(0)

		release := hold(t, &l.childEvents)
		s.edit("spec: {extensions: {trigger: 1}}")
		eventually(t, "the run", func() bool { return s.everMade() == 1 })
		s.edit("spec: {extensions: {trigger: 2}}")
		time.Sleep(lingering)
		assert.EqualValues(t, 1, l.creations.Load(), "Forbid holds while the cache lags")
		late := make(chan func(), 1)
		l.late.Store(&late)
		release()
		s.exit(0, s.firstRunningPod())

		land := <-late
		process.Kill()
		s.edit("spec: {extensions: {trigger: 3}}")
		p.run(t)
		time.Sleep(lingering)
		s.madeJust(1, "Forbid holds while a creation may be under way")
		land()
		s.active(1)
		s.madeJust(2)
	})
}
