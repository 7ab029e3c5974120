package temporal

import (
	"cmp"
	"strings"
)

// Origin is what a worker says of where it runs. A poller gives only its identity,
// which the SDKs begin with pid@host unless the program sets another.
type Origin struct {
	Identity, Host, Process string
}

// Pod returns the text by which the worker names its pod, or "" if it names none.
//
// That is the host name, or else the first part of the identity, that has the form
// that a ReplicaSet gives its pods. A prefix of the program's own may be part of it.
func (o Origin) Pod() string {
	if pod := podIn(o.Host); pod != "" {
		return pod
	}
	for word := range strings.FieldsFuncSeq(o.Identity, func(r rune) bool { return !strings.ContainsRune(nameAlphabet, r) }) {
		if pod := podIn(word); pod != "" {
			return pod
		}
	}
	return ""
}

// RunsIn reports whether the worker runs in the pod of a name.
func (o Origin) RunsIn(pod string) bool { return o.Host == pod || strings.HasSuffix(o.Pod(), pod) }

// MayBelongTo reports false only if the worker names a pod that is not of the given Deployment.
func (o Origin) MayBelongTo(deployment string) bool {
	pod := o.Pod()
	if pod == "" || len(pod) == maxPodName {
		return true // The Deployment's name may have been cut.
	}
	for range 2 {
		pod = pod[:strings.LastIndex(pod, "-")]
	}
	// Only a host name is sure to have no prefix.
	return pod == deployment || (o.Host != o.Pod() && strings.HasSuffix(pod, deployment))
}

// PodKey is the same for all workers of one pod. Where they name none, as on the host's
// network, each process counts as a pod, since counting too few would stop running work.
func (o Origin) PodKey() string {
	if pod := o.Pod(); pod != "" {
		return pod
	}
	process, rest, _ := strings.Cut(o.Identity, "@")
	host, _, _ := strings.Cut(rest, "@")
	return cmp.Or(o.Host, host) + "/" + cmp.Or(o.Process, process)
}

const (
	nameAlphabet = "abcdefghijklmnopqrstuvwxyz0123456789-."
	// randomAlphabet is what Kubernetes draws the hash of a template and the end of a pod's name from.
	randomAlphabet = "bcdfghjklmnpqrstvwxz23456789"
	maxPodName     = 63
)

// podIn returns the longest start of a word that ends as a pod's name does. Whole parts, such as "-worker1", may follow it.
func podIn(word string) string {
	for ; word != ""; word = word[:max(strings.LastIndexAny(word, "-."), 0)] {
		if isPodName(word) {
			return word
		}
	}
	return ""
}

// isPodName knows the names that a ReplicaSet gives its pods: a hash and five
// random characters, or 63 characters where the hash was cut.
func isPodName(name string) bool {
	stem := strings.TrimRight(name, randomAlphabet)
	if random := len(name) - len(stem); random != 5 || len(name) == maxPodName {
		return len(name) == maxPodName && random >= 5
	}
	stem, dashed := strings.CutSuffix(stem, "-")
	deployment := strings.TrimRight(stem, randomAlphabet)
	hash := len(stem) - len(deployment)
	return dashed && hash >= 5 && hash <= 10 && len(deployment) > 1 && strings.HasSuffix(deployment, "-")
}
