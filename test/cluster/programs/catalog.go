package programs

import (
	"fmt"
	"regexp"
)

// Program says where one executable can come from.
type Program struct {
	name     string
	versions *regexp.Regexp // Matches the --version output of a usable copy on PATH.
	// versionCommand takes the place of --version.
	versionCommand string
	conda          condaPackage // Zero if conda-forge lacks it.
	recipe         recipe       // Nil if only conda-forge has it.
}

func (p Program) String() string { return p.name }

const defaultTemporal = "1.31"

// The programs of the cluster. KEDA's have the names that they have in its
// images, because Kubernetes names a field manager after the executable.
var (
	Etcd = Program{
		name:     "etcd",
		versions: regexp.MustCompile(`etcd Version: 3\.[4-7]\.`),
		conda:    condaPackage{name: "etcd", version: "3.4.16"},
		recipe:   goSource{module: "etcd", pkg: "go.etcd.io/etcd/server/v3"}.recipe,
	}
	APIServer         = kubernetes("kube-apiserver")
	ControllerManager = kubernetes("kube-controller-manager")

	KEDAOperator = keda("keda", "operator")
	KEDAAdapter  = keda("keda-adapter", "adapter")
	KEDAWebhooks = keda("keda-admission-webhooks", "webhooks")
)

// Helm installs the chart for the end-to-end tests.
var Helm = Program{
	name:           "helm",
	versions:       regexp.MustCompile(`Version:"v?[34]\.`),
	versionCommand: "version",
	conda:          condaPackage{name: "kubernetes-helm", version: "4.2.0"},
	recipe:         goSource{module: "helm", pkg: "helm.sh/helm/v4/cmd/helm"}.recipe,
}

// The commands that the tutorial uses. They need micromamba.
var (
	Kubectl = Program{
		name:           "kubectl",
		versions:       regexp.MustCompile(`Client Version: v1\.34\.`),
		versionCommand: "version --client",
		conda:          condaPackage{name: "kubernetes-client", version: "1.34.3"},
	}
	TemporalCLI = Program{
		name:     "temporal",
		versions: regexp.MustCompile(`\(Server 1\.31\.`),
		conda:    condaPackage{name: "temporalio-cli", version: "1.7.0"},
	}
)

// The programs of Kubernetes that only a real node needs.
var (
	Kubelet   = kubernetesFromConda("kubelet")
	Scheduler = kubernetesFromConda("kube-scheduler")
	KubeProxy = kubernetesFromConda("kube-proxy")
)

func kubernetesFromConda(name string) Program {
	return Program{
		name:     name,
		versions: regexp.MustCompile(`Kubernetes v1\.3[4-6]\.`),
		conda:    condaPackage{name: "kubernetes-server", version: "1.34.3"},
	}
}

func kubernetes(name string) Program {
	program := kubernetesFromConda(name)
	program.recipe = goSource{
		module:     "kubernetes",
		pkg:        "k8s.io/kubernetes/cmd/" + name,
		versionVar: "k8s.io/component-base/version.gitVersion",
	}.recipe
	return program
}

// Temporal returns the Temporal server of a minor version, such as "1.29".
// Whatever its source, it is run as "temporal server start-dev".
func Temporal(version string) (Program, error) {
	// Unoptimised, the server cannot keep up with the tests that share it.
	program, source := Program{name: "temporal"}, goSource{module: "temporal", pkg: ".", optimised: true}
	switch version {
	case defaultTemporal:
		program = TemporalCLI
	case "1.29", "1.32":
		source.modfile = "v" + version + ".mod"
	default:
		return Program{}, fmt.Errorf("no Temporal server %q is pinned: want 1.29, 1.31 or 1.32", version)
	}
	program.recipe = source.recipe
	return program, nil
}
