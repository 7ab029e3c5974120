//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/test/await"
)

func (w *world) revisionOf(build string) *appsv1.ControllerRevision {
	w.Helper()
	var list appsv1.ControllerRevisionList
	require.NoError(w, w.Kube.List(w.Context(), &list, client.InNamespace(w.namespace), client.MatchingLabels{v1alpha1.BuildIDLabel: build}))
	require.Len(w, list.Items, 1)
	return &list.Items[0]
}

func (w *world) damageRevision(build string) {
	patch(w, w.revisionOf(build), func(r *appsv1.ControllerRevision) { r.Annotations["neaptide.dev/progress"] = "{" })
}

// freezeRevision makes the API server refuse every change to a build's revision, but its deletion.
func (w *world) freezeRevision(build string) {
	name := metav1.ObjectMeta{Name: w.namespace}
	w.create(&admissionv1.ValidatingAdmissionPolicy{ObjectMeta: name, Spec: admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: &admissionv1.MatchResources{
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: w.namespace}},
			ResourceRules: []admissionv1.NamedRuleWithOperations{{ResourceNames: []string{w.revisionOf(build).Name}, RuleWithOperations: admissionv1.RuleWithOperations{
				Operations: []admissionv1.OperationType{admissionv1.Update},
				Rule:       admissionv1.Rule{APIGroups: []string{"apps"}, APIVersions: []string{"v1"}, Resources: []string{"controllerrevisions"}},
			}}},
		},
		Validations: []admissionv1.Validation{{Expression: "false", Message: "it is frozen"}},
	}}, &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: name, Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
		PolicyName: w.namespace, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
	}})
	w.await("the policy to take effect", func() error {
		return await.That(apierrors.IsInvalid(w.Kube.Update(w.Context(), w.revisionOf(build), client.DryRunAll)), "it has not")
	})
}

// addSlowBuilds stores a dozen old builds that are due for deletion, and makes every count of their workflows hang.
func (w *world) addSlowBuilds(like string) {
	w.proxy.refuse(func(ctx context.Context, method string) error {
		if method == "CountWorkflowExecutions" {
			<-ctx.Done()
		}
		return ctx.Err()
	})
	model := w.revisionOf(like)
	for i := range 12 {
		id := fmt.Sprint("old-", i)
		old := &appsv1.ControllerRevision{ObjectMeta: w.meta(id)}
		old.Labels = map[string]string{v1alpha1.RolloutLabel: rolloutName, v1alpha1.BuildIDLabel: id}
		old.Annotations = map[string]string{v1alpha1.RolloutAnnotation: rolloutName, v1alpha1.BuildIDAnnotation: id}
		old.Data.Raw = bytes.ReplaceAll(model.Data.Raw, []byte(like), []byte(id))
		w.create(old)
	}
}

func TestOldBuildsHoldUpNoDeployAndForceRemovesThem(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		trouble func(w *world, build string)
		// shown is what the status says of an old build.
		shown string
	}{
		"damaged": {(*world).damageRevision, "is damaged"},
		"frozen":  {(*world).freezeRevision, "it is frozen"},
		"slow":    {(*world).addSlowBuilds, "its work cannot be read"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, setup{proxy: true})
			v1 := w.deploy(image("v1"), func(s *spec) { s.DeletionPolicy = v1alpha1.DeletionForce })
			w.apply(image("v2"), func(s *spec) { s.Rollout.Strategy = v1alpha1.Manual })
			c.trouble(w, v1)
			w.deploy(image("v3"), func(s *spec) { s.Rollout.Strategy = v1alpha1.AllAtOnce })
			w.await("the status to show the trouble", func() error {
				versions := w.rollout().Status.Versions
				return await.That(slices.ContainsFunc(versions, func(v v1alpha1.VersionStatus) bool { return strings.Contains(v.Message, c.shown) }), "%v", versions)
			})

			rollout := w.rollout()
			require.NoError(t, w.Kube.Delete(t.Context(), rollout))
			w.awaitGone(rollout)
			w.await("nothing to be left", func() error {
				var markers corev1.ConfigMapList
				require.NoError(t, w.Kube.List(t.Context(), &markers, client.InNamespace(w.namespace), client.HasLabels{v1alpha1.RolloutLabel}))
				return errors.Join(w.hasOnly(), await.Equal(len(markers.Items), 0))
			})
			require.NoError(t, w.isCurrent("")())
		})
	}
}
