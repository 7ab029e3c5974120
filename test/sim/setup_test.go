package sim

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/scaler/policy"
	"github.com/neaptide-dev/neaptide/test/sim/model"
)

const (
	namespace             = "shop"
	rolloutName           = "orders"
	deploymentName        = namespace + "/" + rolloutName
	maxReplicas           = 6
	connectionName        = "temporal"
	address, wrongAddress = "temporal:7233", "temporl:7233"
	// secretInput must never be told to anyone.
	secretInput = `"s3cret"`
)

// setup is what stays the same through a story.
type setup struct {
	Strategy              v1alpha1.Strategy
	Gate, Declared        bool
	MinCount, MinReplicas int32
	Cooldown, DeleteDelay time.Duration
	Queues                []string
	// TwoPools gives each of two queues a pool of its own.
	TwoPools bool
	Slots    int
	// Silent workers send no heartbeats.
	Silent bool
	// HidesProblems makes Temporal unable to count stuck workflows.
	HidesProblems bool
	// MaxTotal is the one part that an event can change.
	MaxTotal   int32
	MaxScaleUp policy.Step

	// Unversioned stories have no rollout.
	Unversioned bool
	handWritten

	Timings                model.Timings
	ServerSkew, WorkerSkew time.Duration
	// Slowness is how often a second passes before one of the loop's calls.
	Slowness float64
	// PassGap is the least time between two passes, as in a busy work queue.
	PassGap time.Duration
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// quickTimings make deletions fall among the faults.
var quickTimings = model.Timings{StatsCache: 5 * time.Second, LongPoll: time.Minute, PollerLife: 90 * time.Second, DrainageCheck: 20 * time.Second}

func drawSetup(random *rand.Rand) setup {
	s := setup{
		Strategy: pick(random, v1alpha1.AllAtOnce, v1alpha1.AllAtOnce, v1alpha1.Progressive, v1alpha1.Progressive, v1alpha1.Manual),
		Gate:     pick(random, false, false, true), Declared: pick(random, false, true),
		MinCount: pick[int32](random, 1, 1, 3), MinReplicas: pick[int32](random, 0, 0, 0, 1),
		Cooldown: pick(random, 5*time.Second, 30*time.Second, time.Minute), DeleteDelay: pick(random, 0, 0, time.Minute, 4*time.Minute),
		Queues: pick(random, []string{"jobs"}, []string{"jobs", "mail"}), Slots: pick(random, 2, 1000), Silent: random.IntN(10) == 0,
		Timings:    pick(random, quickTimings, quickTimings, quickTimings, model.DefaultTimings),
		ServerSkew: pick(random, 0, 0, -5*time.Second, 5*time.Second), WorkerSkew: pick(random, 0, 0, -30*time.Second, 30*time.Second),
		Slowness: pick(random, 0, 0.02, 0.1), PassGap: pick[time.Duration](random, 1, 2, 3, 5) * time.Second,
		HidesProblems: random.IntN(5) == 0,
	}
	s.TwoPools = len(s.Queues) == 2 && random.IntN(3) == 0
	if random.IntN(4) == 0 {
		s.MaxTotal = s.total(random.IntN(2 * maxReplicas))
	}
	if random.IntN(6) == 0 {
		s.MaxScaleUp = policy.Step{Pods: pick[int32](random, 1, 2, 3), Period: pick(random, 30*time.Second, 2*time.Minute)}
	}
	return s
}

// total picks a maxTotalReplicas, from the least that is allowed to twice maxReplicas.
func (s setup) total(choice int) int32 {
	return max(s.MinCount, 1+int32(choice%(2*maxReplicas)))
}

// pools returns those of one build.
func (s setup) pools(tag string, flags ...string) []v1alpha1.Pool {
	if !s.TwoPools {
		return []v1alpha1.Pool{{Name: v1alpha1.DefaultPool, Template: s.template(tag, s.Queues, flags)}}
	}
	var pools []v1alpha1.Pool
	for _, queue := range s.Queues {
		pools = append(pools, v1alpha1.Pool{Name: queue, TaskQueues: []string{queue}, Template: s.template(tag, []string{queue}, flags)})
	}
	return pools
}

// poolOf names the pool that serves a queue.
func (s setup) poolOf(queue string) string {
	if s.TwoPools {
		return queue
	}
	return v1alpha1.DefaultPool
}

func (s setup) template(tag string, queues, flags []string) corev1.PodTemplateSpec {
	args := append([]string{"--queues=" + strings.Join(queues, ","), fmt.Sprint("--slots=", s.Slots)}, flags...)
	if s.Silent {
		args = append(args, "--heartbeat=-1s")
	}
	return corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "worker", Image: "worker:" + tag, Args: args}}}}
}

// rollout has the CRD's defaults, where the setup has no word.
func (s setup) rollout(kubeNamespace string, pools []v1alpha1.Pool) *stored.WorkerRollout {
	d, quarter := v1alpha1.NewDuration, new(intstr.FromString("25%"))
	r := v1alpha1.WorkerRollout{ObjectMeta: metav1.ObjectMeta{Namespace: kubeNamespace, Name: rolloutName}, Spec: v1alpha1.WorkerRolloutSpec{
		Temporal: v1alpha1.TemporalRef{Connection: connectionName, Namespace: "default"}, DeletionPolicy: v1alpha1.DeletionDrain,
		Scaling: v1alpha1.Scaling{
			MinReplicas: s.MinReplicas, MinCount: s.MinCount, MaxReplicas: maxReplicas, TargetQueueSize: 5, TargetSlotUtilization: 80,
			TargetBacklogAge: d(10 * time.Second), ScaleDownWindow: d(30 * time.Second), Cooldown: d(s.Cooldown), MaxTotalReplicas: s.MaxTotal,
		},
		Rollout: v1alpha1.Rollout{
			Strategy: s.Strategy, ProgressDeadline: d(3 * time.Minute), RollbackWindow: d(time.Hour), MinCapacityPercent: new(int32(100)),
			Steps:    []v1alpha1.Step{{RampPercentage: 20, PauseDuration: d(20 * time.Second)}, {RampPercentage: 60, PauseDuration: d(20 * time.Second)}},
			Analysis: v1alpha1.Analysis{MaxFailureIncrease: new(int32(10)), MinSample: 5, MinStuckWorkflows: 3, LostPollersTimeout: d(time.Minute), AfterPromotion: d(10 * time.Minute)},
		},
		Sunset:         v1alpha1.Sunset{DeleteDelay: d(s.DeleteDelay)},
		PodReplacement: v1alpha1.PodReplacement{MaxSurge: quarter, MaxUnavailable: quarter},
	}}
	if s.TwoPools {
		r.Spec.Pools = pools
	} else if r.Spec.Template = &pools[0].Template; s.Declared {
		r.Spec.TaskQueues = s.Queues
	}
	if step := s.MaxScaleUp; step.Pods > 0 {
		r.Spec.Scaling.MaxScaleUp = &v1alpha1.ScaleUpLimit{Pods: step.Pods, Period: d(step.Period)}
	}
	if s.Gate {
		r.Spec.Rollout.Gate = gate()
	}
	return &stored.WorkerRollout{WorkerRollout: r}
}

func gate() *v1alpha1.Gate {
	return &v1alpha1.Gate{WorkflowType: "Smoke", Encoding: "json/plain", Timeout: v1alpha1.NewDuration(time.Minute), InputFrom: &v1alpha1.InputSource{
		SecretKeyRef: &v1alpha1.SecretKeyRef{SecretRef: v1alpha1.SecretRef{Name: "gate"}, Key: "input"},
	}}
}

// idleSize is the size of each of Current's pools when it has no work.
func (s setup) idleSize() int32 {
	if s.MinReplicas == 0 {
		return 0
	}
	return max(s.MinReplicas, s.MinCount)
}
