package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

var errDown = errors.New("down")

// installation is a sound installation, until a test changes it.
type installation struct {
	so               stored.ScaledObject
	connection       stored.WorkerConnection
	rollout          stored.WorkerRollout
	endpoints        discoveryv1.EndpointSlice
	apiErr, probeErr error
	lacksCRDs        bool
	service          corev1.Service
	container        corev1.Container
	initContainers   []corev1.Container
	// others are further objects of the cluster, and neighbours further ScaledObjects.
	others     []client.Object
	neighbours []stored.ScaledObject
	// scaleUpFields are those in the schema of a ScaledObject.
	scaleUpFields string
	scalerAddress string
	temporal      fakeTemporal
}

func (p *installation) metadata() map[string]string { return p.so.Spec.Triggers[0].Metadata }

func examine(t *testing.T, change func(*installation)) []Finding {
	named := metav1.ObjectMeta{Namespace: "shop", Name: "orders"}
	ready := func() []metav1.Condition {
		return []metav1.Condition{{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue}}
	}
	p := &installation{
		endpoints: discoveryv1.EndpointSlice{
			ObjectMeta: metav1.ObjectMeta{Namespace: "keda", Name: "any", Labels: map[string]string{discoveryv1.LabelServiceName: "neaptide"}},
			Endpoints:  []discoveryv1.Endpoint{{}},
		},
	}
	p.service = corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: "keda", Name: "neaptide", Labels: map[string]string{"app.kubernetes.io/name": "neaptide"}},
		Spec:       corev1.ServiceSpec{ClusterIPs: []string{"10.0.0.7"}, Ports: []corev1.ServicePort{{Port: 9090, AppProtocol: new("grpc")}}},
	}
	p.container = corev1.Container{Name: "worker", Env: []corev1.EnvVar{{Name: "TEMPORAL_WORKER_BUILD_ID", Value: "v1"}}}
	p.scaleUpFields = `"policies": {}, "tolerance": {}`
	p.temporal = fakeTemporal{version: temporal.Version{Status: temporal.Current}, queues: map[temporal.QueueID]temporal.Queue{}}
	p.so.ObjectMeta, p.connection.ObjectMeta, p.rollout.ObjectMeta = named, named, named
	p.rollout.Status.Conditions = ready()
	p.connection.Status = v1alpha1.WorkerConnectionStatus{Conditions: ready(), Server: v1alpha1.ServerStatus{Version: "1.31.0", WorkerHeartbeats: new(true)}}
	p.so.Status.Conditions = *kedav1alpha1.GetInitializedConditions()
	p.so.Spec = kedav1alpha1.ScaledObjectSpec{
		ScaleTargetRef: &kedav1alpha1.ScaleTarget{Name: "orders"}, IdleReplicaCount: new(int32(0)), MinReplicaCount: new(int32(3)),
		Triggers: []kedav1alpha1.ScaleTriggers{{Type: "external-push", Metadata: map[string]string{
			"scalerAddress": "neaptide.keda.svc.cluster.local:9090", "connection": "orders", "minCount": "3",
			"workerDeploymentName": "shop/orders", "workerDeploymentBuildIdFromEnv": "TEMPORAL_WORKER_BUILD_ID",
		}}},
	}
	change(p)

	deployment := &appsv1.Deployment{ObjectMeta: named}
	deployment.Spec.Template.Spec.Containers = []corev1.Container{p.container, {Name: "proxy"}}
	deployment.Spec.Template.Spec.InitContainers = p.initContainers
	cluster := fake.NewClientBuilder().WithObjects(append(p.others, &p.endpoints, &p.service, deployment)...).
		WithInterceptorFuncs(interceptor.Funcs{List: func(ctx context.Context, c client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
			switch list := list.(type) {
			case *stored.ScaledObjectList:
				list.Items = append(slices.Clone(p.neighbours), p.so)
			case *stored.WorkerConnectionList:
				list.Items = []stored.WorkerConnection{p.connection}
			case *stored.WorkerRolloutList:
				if p.lacksCRDs {
					return &meta.NoKindMatchError{}
				}
				list.Items = []stored.WorkerRollout{p.rollout}
			default:
				return c.List(ctx, list, options...)
			}
			return nil
		}}).Build()
	findings, err := Doctor{
		Cluster: cluster, CheckAPI: func(string) error { return p.apiErr }, CheckPort: func(context.Context, string) error { return errDown },
		ScalerAddress: p.scalerAddress,
		Dial:          func(context.Context, string, temporal.Source) (Temporal, error) { return &p.temporal, nil },
		OpenAPI: func(string) ([]byte, error) {
			schema := `{"properties": {` + p.scaleUpFields + "}}"
			for _, field := range []string{"scaleUp", "behavior", "horizontalPodAutoscalerConfig", "advanced", "spec"} {
				schema = fmt.Sprintf(`{"properties": {%q: %s}}`, field, schema)
			}
			return []byte(`{"components": {"schemas": {"sh.keda.v1alpha1.ScaledObject": ` + schema + "}}}"), nil
		},
		IsOtherScaler: func(_ context.Context, address string) bool { return address == "192.0.2.1:9090" },
		Probe: func(context.Context, *v1alpha1.WorkerConnection, string) (temporal.Server, error) {
			return temporal.Server{}, p.probeErr
		},
	}.Examine(t.Context(), time.Now())
	require.NoError(t, err)
	return slices.DeleteFunc(findings, func(f Finding) bool { return f.Level == OK })
}

func TestASoundInstallationHasNoFindings(t *testing.T) {
	require.Empty(t, examine(t, func(*installation) {}))
}

func TestEachFaultGivesOneFindingWithItsFix(t *testing.T) {
	for name, c := range map[string]struct {
		level  Level
		fix    string
		change func(*installation)
	}{
		"no CRD":             {Problem, "crds.install", func(p *installation) { p.lacksCRDs = true }},
		"no metrics server":  {Problem, "apiservice", func(p *installation) { p.apiErr = errDown }},
		"KEDA 2.17":          {Problem, "2.18 or later", func(p *installation) { p.scaleUpFields = `"policies": {}` }},
		"KEDA has no schema": {Skipped, "2.18 or later", func(p *installation) { p.scaleUpFields = "" }},
		"no such Service":    {Problem, "--advertise", func(p *installation) { p.metadata()["scalerAddress"] = "neaptide.other:9090" }},
		"wrong port":         {Problem, "--advertise", func(p *installation) { p.metadata()["scalerAddress"] = "neaptide.keda:80" }},
		"no port":            {Problem, "--advertise", func(p *installation) { p.metadata()["scalerAddress"] = "neaptide.keda" }},
		"bare name":          {Warning, "--advertise", func(p *installation) { p.metadata()["scalerAddress"] = "scaler:9090" }},
		"no ready pod":       {Problem, "describe deployment neaptide", func(p *installation) { p.endpoints.Endpoints[0].Conditions.Ready = new(false) }},
		"broken connection":  {Problem, "edit workerconnection", func(p *installation) { p.connection.Status.Conditions[0].Status = metav1.ConditionFalse }},
		"out of reach":       {Skipped, "inside the cluster", func(p *installation) { p.connection.Status.Conditions, p.probeErr = nil, errDown }},
		"server 1.28":        {Problem, "1.29 or later", func(p *installation) { p.connection.Status.Server.Version = "1.28.1" }},
		"server 1.29":        {Warning, "1.30 or later", func(p *installation) { p.connection.Status.Server.Version = "1.29.1" }},
		"no heartbeats":      {Warning, "WorkerHeartbeatsEnabled", func(p *installation) { p.connection.Status.Server.WorkerHeartbeats = new(false) }},
		"no loop":            {Problem, "--scaler-only", func(p *installation) { p.rollout.Status.Conditions = nil }},
		"no operator":        {Problem, "operator", func(p *installation) { p.so.Status.Conditions = nil }},
		"KEDA fails":         {Problem, "describe scaledobject", func(p *installation) { p.so.Status.Conditions.SetReadyCondition(metav1.ConditionFalse, "", "") }},
		"HPA with no metric": {Problem, "Change any field", func(p *installation) { p.so.Status.HpaName = "keda-hpa-orders" }},
		"no minimum":         {Problem, "minReplicaCount to 3", func(p *installation) { p.so.Spec.MinReplicaCount = nil }},
		"no idle count":      {Warning, "idleReplicaCount to 0", func(p *installation) { p.so.Spec.IdleReplicaCount = nil }},
		"fallback":           {Problem, "Remove spec.fallback", func(p *installation) { p.so.Spec.Fallback = &kedav1alpha1.Fallback{} }},
		"short cooldown":     {Problem, "cooldownPeriod to 90", func(p *installation) { p.so.Spec.CooldownPeriod = new(int32(59)) }},
		"misspelt key":       {Problem, `did you mean "floor"`, func(p *installation) { p.metadata()["flor"] = "1" }},
		"no connection":      {Problem, "Create it", func(p *installation) { p.metadata()["connection"] = "other" }},
	} {
		findings := examine(t, c.change)
		require.Len(t, findings, 1, name)
		require.Equal(t, c.level, findings[0].Level, name)
		require.Contains(t, findings[0].Fix, c.fix, name)
	}
}

func TestAnUnreadableObjectIsNamedOnceWithItsField(t *testing.T) {
	why := errors.New("spec.size is 1e1.5")
	for kind, change := range map[string]func(*installation){
		"ScaledObject":     func(p *installation) { p.so.Unreadable, p.so.Status.Conditions = why, nil },
		"WorkerConnection": func(p *installation) { p.connection.Unreadable = why },
		"WorkerRollout": func(p *installation) {
			p.rollout.Unreadable = why
			p.rollout.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionStalled, Reason: string(v1alpha1.ReasonInvalidSpec), Message: why.Error()}}
		},
	} {
		findings := examine(t, change)
		require.Len(t, findings, 1, kind)
		require.Equal(t, Problem, findings[0].Level)
		require.Equal(t, kind+" shop/orders", findings[0].Subject)
		require.Contains(t, findings[0].Message, why.Error())
	}
}

func TestADamagedOldRevisionIsNamed(t *testing.T) {
	blockedBy := func(reason v1alpha1.Reason) []Finding {
		return examine(t, func(p *installation) {
			meta.SetStatusCondition(&p.rollout.Status.Conditions, metav1.Condition{
				Type: v1alpha1.ConditionCleanupBlocked, Status: metav1.ConditionTrue, Reason: string(reason), Message: "ControllerRevision orders-v1 cannot be read",
			})
		})
	}
	findings := blockedBy(v1alpha1.ReasonRevisionUnreadable)
	require.Len(t, findings, 1)
	require.Contains(t, findings[0].Message, "orders-v1")
	require.Empty(t, blockedBy(v1alpha1.ReasonDeleteRefused))
}

func TestWhatThePacerSetsIsNoFault(t *testing.T) {
	const tenYears = 10 * 365 * 24 * 3600
	for _, labels := range []map[string]string{nil, {v1alpha1.RolloutLabel: "orders"}} {
		for _, cooldown := range []int32{tenYears, 0} {
			require.Empty(t, examine(t, func(p *installation) {
				p.so.Labels, p.so.Annotations = labels, map[string]string{v1alpha1.CooldownAnnotation: "5m0s"}
				p.so.Spec.CooldownPeriod, p.so.Spec.MinReplicaCount = &cooldown, nil
			}))
		}
	}
}
