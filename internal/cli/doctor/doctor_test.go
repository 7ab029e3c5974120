package doctor

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

var errDown = errors.New("down")

// patient is a sound installation, until a test changes it.
type patient struct {
	so               kedav1alpha1.ScaledObject
	connection       v1alpha1.WorkerConnection
	rollout          v1alpha1.WorkerRollout
	endpoints        discoveryv1.EndpointSlice
	apiErr, probeErr error
	lacksCRDs        bool
}

func (p *patient) metadata() map[string]string { return p.so.Spec.Triggers[0].Metadata }

func examine(t *testing.T, change func(*patient)) []Finding {
	named := metav1.ObjectMeta{Namespace: "shop", Name: "orders"}
	ready := func() []metav1.Condition {
		return []metav1.Condition{{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue}}
	}
	p := &patient{
		so: kedav1alpha1.ScaledObject{ObjectMeta: named, Status: kedav1alpha1.ScaledObjectStatus{Conditions: *kedav1alpha1.GetInitializedConditions()}},
		connection: v1alpha1.WorkerConnection{ObjectMeta: named, Status: v1alpha1.WorkerConnectionStatus{
			Conditions: ready(), Server: v1alpha1.ServerStatus{Version: "1.31.0", WorkerHeartbeats: new(true)},
		}},
		rollout: v1alpha1.WorkerRollout{ObjectMeta: named, Status: v1alpha1.WorkerRolloutStatus{Conditions: ready()}},
		endpoints: discoveryv1.EndpointSlice{
			ObjectMeta: metav1.ObjectMeta{Namespace: "keda", Name: "any", Labels: map[string]string{discoveryv1.LabelServiceName: "neaptide"}},
			Endpoints:  []discoveryv1.Endpoint{{}},
		},
	}
	p.so.Spec = kedav1alpha1.ScaledObjectSpec{
		IdleReplicaCount: new(int32(0)), MinReplicaCount: new(int32(3)),
		Triggers: []kedav1alpha1.ScaleTriggers{{Type: "external-push", Metadata: map[string]string{
			"scalerAddress": "neaptide.keda.svc.cluster.local:9090", "connection": "orders", "minCount": "3",
			"workerDeploymentName": "shop/orders", "workerDeploymentBuildIdFromEnv": "TEMPORAL_WORKER_BUILD_ID",
		}}},
	}
	change(p)

	scheme := runtime.NewScheme()
	kinds := runtime.NewSchemeBuilder(corev1.AddToScheme, discoveryv1.AddToScheme, kedav1alpha1.AddToScheme, v1alpha1.AddToScheme)
	require.NoError(t, kinds.AddToScheme(scheme))
	service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: "keda", Name: "neaptide"}, Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 9090}}}}
	cluster := fake.NewClientBuilder().WithScheme(scheme).WithObjects(&p.so, &p.connection, &p.rollout, &p.endpoints, service).
		WithInterceptorFuncs(interceptor.Funcs{List: func(ctx context.Context, c client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
			if _, isRollouts := list.(*v1alpha1.WorkerRolloutList); isRollouts && p.lacksCRDs {
				return &meta.NoKindMatchError{}
			}
			return c.List(ctx, list, options...)
		}}).Build()
	findings, err := Doctor{
		Cluster: cluster, CheckAPI: func(string) error { return p.apiErr }, CheckPort: func(context.Context, string) error { return errDown },
		Probe: func(context.Context, *v1alpha1.WorkerConnection, string) (v1alpha1.ServerStatus, error) {
			return v1alpha1.ServerStatus{}, p.probeErr
		},
	}.Examine(t.Context(), time.Now())
	require.NoError(t, err)
	return slices.DeleteFunc(findings, func(f Finding) bool { return f.Level == OK })
}

func TestASoundInstallationHasNoFindings(t *testing.T) {
	require.Empty(t, examine(t, func(*patient) {}))
}

func TestEachFaultGivesOneFindingWithItsFix(t *testing.T) {
	for name, c := range map[string]struct {
		level  Level
		fix    string
		change func(*patient)
	}{
		"no CRD":            {Problem, "crds.install", func(p *patient) { p.lacksCRDs = true }},
		"no metrics server": {Problem, "apiservice", func(p *patient) { p.apiErr = errDown }},
		"no such Service":   {Problem, "--advertise", func(p *patient) { p.metadata()["scalerAddress"] = "neaptide.other:9090" }},
		"wrong port":        {Problem, "--advertise", func(p *patient) { p.metadata()["scalerAddress"] = "neaptide.keda:80" }},
		"no port":           {Problem, "--advertise", func(p *patient) { p.metadata()["scalerAddress"] = "neaptide.keda" }},
		"bare name":         {Warning, "--advertise", func(p *patient) { p.metadata()["scalerAddress"] = "neaptide:9090" }},
		"no ready pod":      {Problem, "describe deployment neaptide", func(p *patient) { p.endpoints.Endpoints[0].Conditions.Ready = new(false) }},
		"broken connection": {Problem, "edit workerconnection", func(p *patient) { p.connection.Status.Conditions[0].Status = metav1.ConditionFalse }},
		"out of reach":      {Skipped, "inside the cluster", func(p *patient) { p.connection.Status.Conditions, p.probeErr = nil, errDown }},
		"server 1.28":       {Problem, "1.29 or later", func(p *patient) { p.connection.Status.Server.Version = "1.28.1" }},
		"server 1.29":       {Warning, "1.30 or later", func(p *patient) { p.connection.Status.Server.Version = "1.29.1" }},
		"no heartbeats":     {Warning, "WorkerHeartbeatsEnabled", func(p *patient) { p.connection.Status.Server.WorkerHeartbeats = new(false) }},
		"no loop":           {Problem, "--scaler-only", func(p *patient) { p.rollout.Status.Conditions = nil }},
		"no operator":       {Problem, "operator", func(p *patient) { p.so.Status.Conditions = nil }},
		"KEDA fails":        {Problem, "describe scaledobject", func(p *patient) { p.so.Status.Conditions.SetReadyCondition(metav1.ConditionFalse, "", "") }},
		"no minimum":        {Problem, "minReplicaCount to 3", func(p *patient) { p.so.Spec.MinReplicaCount = nil }},
		"no idle count":     {Warning, "idleReplicaCount to 0", func(p *patient) { p.so.Spec.IdleReplicaCount = nil }},
		"fallback":          {Problem, "Remove spec.fallback", func(p *patient) { p.so.Spec.Fallback = &kedav1alpha1.Fallback{} }},
		"short cooldown":    {Problem, "cooldownPeriod to 90", func(p *patient) { p.so.Spec.CooldownPeriod = new(int32(59)) }},
		"misspelt key":      {Problem, `did you mean "floor"`, func(p *patient) { p.metadata()["flor"] = "1" }},
		"no connection":     {Problem, "Create it", func(p *patient) { p.metadata()["connection"] = "other" }},
	} {
		findings := examine(t, c.change)
		require.Len(t, findings, 1, name)
		require.Equal(t, c.level, findings[0].Level, name)
		require.Contains(t, findings[0].Fix, c.fix, name)
	}
}
