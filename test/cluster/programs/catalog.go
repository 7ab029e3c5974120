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
	conda          condaPackage // Zero if Go is the only source.
	source         goSource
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
		source:   goSource{module: "etcd", pkg: "go.etcd.io/etcd/server/v3"},
	}
	APIServer         = kubernetes("kube-apiserver")
	ControllerManager = kubernetes("kube-controller-manager")

	KEDAOperator = keda("keda", "operator", edit{})
	// These two listen on every interface and have no flag to say otherwise.
	KEDAAdapter  = keda("keda-adapter", "adapter", edit{old: `Sprintf(":%v"`, new: `Sprintf("127.0.0.1:%v"`})
	KEDAWebhooks = keda("keda-admission-webhooks", "webhooks", edit{old: `webhook.Options{`, new: `webhook.Options{Host: "127.0.0.1",`})
)

// Helm installs the chart for the end-to-end tests.
var Helm = Program{
	name:           "helm",
	versions:       regexp.MustCompile(`Version:"v?[34]\.`),
	versionCommand: "version",
	conda:          condaPackage{name: "kubernetes-helm", version: "4.2.0"},
	source:         goSource{module: "helm", pkg: "helm.sh/helm/v4/cmd/helm"},
}

func kubernetes(name string) Program {
	return Program{
		name:     name,
		versions: regexp.MustCompile(`Kubernetes v1\.3[4-6]\.`),
		conda:    condaPackage{name: "kubernetes-server", version: "1.34.3"},
		source: goSource{
			module:     "kubernetes",
			pkg:        "k8s.io/kubernetes/cmd/" + name,
			versionVar: "k8s.io/component-base/version.gitVersion",
		},
	}
}

func keda(name, command string, change edit) Program {
	return Program{name: name, source: goSource{module: "keda", pkg: kedaModule + "/cmd/" + command, edit: change}}
}

// Temporal returns the Temporal server of a minor version, such as "1.29".
// Whatever its source, it is run as "temporal server start-dev".
func Temporal(version string) (Program, error) {
	// Unoptimised, the server cannot keep up with the tests that share it.
	program := Program{name: "temporal", source: goSource{module: "temporal", pkg: ".", optimised: true}}
	switch version {
	case defaultTemporal:
		program.versions = regexp.MustCompile(`\(Server 1\.31\.`)
		program.conda = condaPackage{name: "temporalio-cli", version: "1.7.0"}
	case "1.29", "1.32":
		program.source.modfile = "v" + version + ".mod"
	default:
		return Program{}, fmt.Errorf("no Temporal server %q is pinned: want 1.29, 1.31 or 1.32", version)
	}
	return program, nil
}
