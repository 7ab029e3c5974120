package config

import (
	"context"
	"fmt"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/render"
	"github.com/neaptide-dev/neaptide/rollout/revision"
)

// maxCopies bounds the reads of each pass.
const maxCopies = 100

// ErrTooMany is a fault in the spec.
var ErrTooMany = fmt.Errorf("the templates name over %d ConfigMaps and frozen Secrets: merge some, or list them in spec.config.live", maxCopies)

// These find the trust bundles that Kubernetes, OpenShift, Istio, Linkerd and trust-manager rotate. An old build with a copy would stop trusting the cluster.
var (
	bundleNames = []string{"kube-root-ca.crt", "openshift-service-ca.crt", "istio-ca-root-cert", "linkerd-identity-trust-roots"}
	bundleKeys  = []string{"trust.cert-manager.io/bundle", "config.openshift.io/inject-trusted-cabundle", "service.beta.openshift.io/inject-cabundle"}
)

// ReadOriginals reads the objects of which a new build would get a copy. It keeps none of their contents.
func ReadOriginals(ctx context.Context, reader client.Reader, r *v1alpha1.WorkerRollout, history revision.History) (found revision.Originals, err error) {
	refs := copiedRefs(&r.Spec)
	if len(refs) > maxCopies {
		return found, ErrTooMany
	}
	for _, ref := range refs {
		original, exists, err := get(ctx, reader, r.Namespace, ref.ConfigName)
		c := render.Copy{ConfigName: ref.ConfigName}
		switch {
		case err != nil:
		case !exists && !ref.Optional:
			found.Missing = append(found.Missing, ref.ConfigName)
			continue
		case !exists:
		case ref.Kind == render.Secret:
			c.Version, err = secretVersion(ctx, reader, r, history, original)
		case isBundle(original):
			continue
		default:
			c.Version = original.version()
		}
		if err != nil {
			return revision.Originals{}, err
		}
		found.Copies = append(found.Copies, c)
	}
	return found, nil
}

func copiedRefs(spec *v1alpha1.WorkerRolloutSpec) []render.ConfigRef {
	var pods []*corev1.PodSpec
	if spec.Template != nil {
		pods = append(pods, &spec.Template.Spec)
	}
	for i := range spec.Pools {
		pods = append(pods, &spec.Pools[i].Template.Spec)
	}
	return slices.DeleteFunc(render.ConfigRefs(pods...), func(ref render.ConfigRef) bool {
		if ref.Kind == render.Secret {
			return !matchesAny(spec.Config.FrozenSecrets, ref.Name)
		}
		return matchesAny(spec.Config.Live, ref.Name) || slices.Contains(bundleNames, ref.Name)
	})
}

func matchesAny(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		matched, _ := path.Match(glob, name) // The CRD lets in no bad pattern.
		return matched
	})
}

func isBundle(o object) bool {
	return slices.ContainsFunc(bundleKeys, func(key string) bool { return o.GetLabels()[key] != "" || o.GetAnnotations()[key] != "" })
}

// secretVersion returns the version of the newest copy with the same contents, if any. So an edit to a Secret's labels makes no build.
func secretVersion(ctx context.Context, reader client.Reader, r *v1alpha1.WorkerRollout, history revision.History, original object) (string, error) {
	name, differs := render.ConfigName{Kind: render.Secret, Name: original.GetName()}, map[string]bool{"": true}
	for _, build := range history {
		for _, c := range build.Config.List() {
			if c.ConfigName != name || differs[c.Version] {
				continue
			} else if c.Version == original.version() {
				return c.Version, nil
			}
			kept, exists, err := get(ctx, reader, r.Namespace, render.ConfigName{Kind: render.Secret, Name: c.CopyName(r.Name, build.BuildID)})
			if err != nil || (exists && sameSecret(kept, original)) {
				return c.Version, err
			}
			differs[c.Version] = exists
		}
	}
	return original.version(), nil
}

// EditedConfigMap returns the name of a ConfigMap that no longer has the contents of a build's copy, or "".
// An original that has gone is no edit.
func EditedConfigMap(ctx context.Context, reader client.Reader, namespace string, copies []render.Copy) (string, error) {
	for _, c := range copies {
		if c.Kind != render.ConfigMap {
			continue
		}
		if original, exists, err := get(ctx, reader, namespace, c.ConfigName); err != nil {
			return "", err
		} else if exists && original.version() != c.Version {
			return c.Name, nil
		}
	}
	return "", nil
}
