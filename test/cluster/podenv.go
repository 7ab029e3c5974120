package cluster

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// podCommand returns the arguments and environment of one of a pod's containers.
// The value of each variable, argument and --flag=value goes through local.
func podCommand(pod *corev1.Pod, spec corev1.Container, from sources, local func(string) string) (Command, error) {
	env, err := importedEnv(spec.EnvFrom, from)
	if err != nil {
		return Command{}, fmt.Errorf("resolve envFrom: %w", err)
	}
	// In order: a variable sees only those before it, and the last of a name wins.
	for _, variable := range spec.Env {
		value, found := expand(variable.Value, env), true
		if variable.ValueFrom != nil {
			if value, found, err = referencedValue(pod, variable.ValueFrom, from); err != nil {
				return Command{}, fmt.Errorf("resolve variable %s: %w", variable.Name, err)
			}
		}
		if found {
			env[variable.Name] = value
		}
	}

	command := Command{Env: []string{"HOSTNAME=" + pod.Name}}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		env[name] = local(env[name])
		command.Env = append(command.Env, name+"="+env[name])
	}
	for _, arg := range spec.Args {
		arg = expand(arg, env)
		if flag, value, found := strings.Cut(arg, "="); found && strings.HasPrefix(flag, "-") {
			arg = flag + "=" + local(value)
		}
		command.Args = append(command.Args, local(arg))
	}
	return command, nil
}

func importedEnv(imports []corev1.EnvFromSource, from sources) (map[string]string, error) {
	env := make(map[string]string)
	for _, imported := range imports {
		var data map[string]string
		var err error
		if ref := imported.SecretRef; ref != nil {
			data, err = from.secret.all(ref.Name, ref.Optional)
		} else if ref := imported.ConfigMapRef; ref != nil {
			data, err = from.configMap.all(ref.Name, ref.Optional)
		}
		if err != nil {
			return nil, err
		}
		for name, value := range data {
			env[imported.Prefix+name] = value
		}
	}
	return env, nil
}

func referencedValue(pod *corev1.Pod, ref *corev1.EnvVarSource, from sources) (value string, found bool, err error) {
	switch {
	case ref.SecretKeyRef != nil:
		return from.secret.key(ref.SecretKeyRef.Name, ref.SecretKeyRef.Key, ref.SecretKeyRef.Optional)
	case ref.ConfigMapKeyRef != nil:
		return from.configMap.key(ref.ConfigMapKeyRef.Name, ref.ConfigMapKeyRef.Key, ref.ConfigMapKeyRef.Optional)
	case ref.FieldRef != nil && ref.FieldRef.FieldPath == "metadata.name":
		return pod.Name, true, nil
	case ref.FieldRef != nil && ref.FieldRef.FieldPath == "metadata.namespace":
		return pod.Namespace, true, nil
	default:
		return "", false, errors.New("the local node does not support this kind of valueFrom")
	}
}

var reference = regexp.MustCompile(`\$\$|\$\([^)]*\)`)

// expand follows Kubernetes' rules. With A=1, "$(A) $$(A) $(B)" gives "1 $(A) $(B)".
func expand(text string, env map[string]string) string {
	return reference.ReplaceAllStringFunc(text, func(match string) string {
		if match == "$$" {
			return "$"
		}
		if value, ok := env[match[len("$("):len(match)-len(")")]]; ok {
			return value
		}
		return match
	})
}
