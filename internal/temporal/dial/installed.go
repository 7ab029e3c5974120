package dial

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/internal/temporal/frontend"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

const everyNamespace = "*"

// Installed is a folder of credentials that the installer has bound to one address.
// It may hold ca.crt, tls.crt, tls.key and api-key.
type Installed struct {
	Name, Address, ServerName, Dir string
	// Namespaces are the Kubernetes namespaces that may use it, or "*".
	Namespaces []string
}

// ParseInstalled reads "name=N,address=H:P,dir=D,namespace=A,namespace=B,serverName=S".
func ParseInstalled(text string) (Installed, error) {
	var in Installed
	for part := range strings.SplitSeq(text, ",") {
		key, value, _ := strings.Cut(strings.TrimSpace(part), "=")
		switch key {
		case "name":
			in.Name = value
		case "address":
			in.Address = value
		case "dir":
			in.Dir = value
		case "serverName":
			in.ServerName = value
		case "namespace":
			in.Namespaces = append(in.Namespaces, value)
		default:
			return in, fmt.Errorf("unknown key %q: use name, address, dir, namespace and serverName", key)
		}
	}
	if _, _, err := net.SplitHostPort(in.Address); err != nil || in.Name == "" || in.Dir == "" || len(in.Namespaces) == 0 {
		return in, errors.New("give name=NAME, address=HOST:PORT, dir=FOLDER, and namespace=NAME for each Kubernetes namespace that may use it (or namespace=*)")
	}
	return in, nil
}

// read takes the files as they are now, so that rotation needs no restart.
func (in Installed) read() (frontend.Endpoint, error) {
	_, err := os.Stat(in.Dir)
	errs := []error{err}
	file := func(name string) []byte {
		data, err := os.ReadFile(filepath.Join(in.Dir, name))
		if !errors.Is(err, fs.ErrNotExist) {
			errs = append(errs, err)
		}
		return data
	}
	endpoint := frontend.Endpoint{
		Address: in.Address, TLS: true, ServerName: in.ServerName, CA: file(caKey),
		ClientCert: file(corev1.TLSCertKey), ClientKey: file(corev1.TLSPrivateKeyKey),
		APIKey: strings.TrimSpace(string(file("api-key"))),
	}
	if err := errors.Join(errs...); err != nil {
		return endpoint, temporal.Errorf(temporal.CredentialsUnavailable, "cannot read installed credentials %q: %v", in.Name, err)
	}
	return endpoint, nil
}

// installedEndpoint takes nothing from the connection: a CA of the user's choosing could send the credentials elsewhere.
func (d *Dialer) installedEndpoint(connection *v1alpha1.WorkerConnection) (frontend.Endpoint, error) {
	name := connection.Spec.Controller.Installed
	i := slices.IndexFunc(d.installed, func(in Installed) bool {
		return in.Name == name && (slices.Contains(in.Namespaces, connection.Namespace) || slices.Contains(in.Namespaces, everyNamespace))
	})
	switch {
	case i < 0:
		return frontend.Endpoint{}, temporal.Errorf(temporal.CredentialsUnavailable,
			"spec.controller.installed: no credentials %q are installed for namespace %s; ask whoever installed Neaptide", name, connection.Namespace)
	case d.installed[i].Address != connection.Spec.Address:
		return frontend.Endpoint{}, temporal.Errorf(temporal.CredentialsUnavailable,
			"spec.controller.installed: credentials %q are for %s only; set spec.address to that", name, d.installed[i].Address)
	}
	return d.installed[i].read()
}

// plainEndpoint serves a trigger's own endpoint. Nothing vouches for the
// namespace that such a trigger claims, so it gets only credentials that are open to all.
func (d *Dialer) plainEndpoint(address string) (frontend.Endpoint, error) {
	for _, in := range d.installed {
		if in.Address == address && slices.Contains(in.Namespaces, everyNamespace) {
			return in.read()
		}
	}
	return frontend.Endpoint{Address: address}, nil
}
