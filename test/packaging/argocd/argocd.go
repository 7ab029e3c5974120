// Package argocd runs the chart's health checks as Argo CD would.
package argocd

import (
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	goruntime "runtime"
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"
	"k8s.io/apimachinery/pkg/runtime"
)

// The states of health that the checks may report.
const (
	Healthy     = "Healthy"
	Progressing = "Progressing"
	Suspended   = "Suspended"
	Degraded    = "Degraded"
)

// Health returns what Argo CD would show for a WorkerRollout or a WorkerConnection, typed or unstructured.
func Health(object runtime.Object) (status, message string, err error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return "", "", fmt.Errorf("convert the object: %w", err)
	}
	// Argo CD gives a check little more than the base library unless it is told to.
	state := lua.NewState(lua.Options{SkipOpenLibs: true})
	defer state.Close()
	lua.OpenBase(state)
	state.SetTop(0)

	state.SetGlobal("obj", toLua(state, fields))
	if err := state.DoFile(scriptFor(object)); err != nil {
		return "", "", fmt.Errorf("run the health check: %w", err)
	}
	result, ok := state.Get(-1).(*lua.LTable)
	if !ok {
		return "", "", errors.New("the health check returned no table")
	}
	status, message = lua.LVAsString(result.RawGetString("status")), lua.LVAsString(result.RawGetString("message"))
	if !slices.Contains([]string{Healthy, Progressing, Suspended, Degraded}, status) {
		return "", "", fmt.Errorf("the health check returned the status %q", status)
	}
	return status, message, nil
}

func scriptFor(object runtime.Object) string {
	kind := object.GetObjectKind().GroupVersionKind().Kind
	if kind == "" { // A client leaves it out of typed objects.
		kind = reflect.TypeOf(object).Elem().Name()
	}
	_, thisFile, _, _ := goruntime.Caller(0)
	return filepath.Join(filepath.Dir(thisFile), "../../../charts/neaptide/files/argocd", strings.ToLower(kind)+".lua")
}

func toLua(state *lua.LState, value any) lua.LValue {
	switch v := value.(type) {
	case map[string]any:
		table := state.NewTable()
		for key, item := range v {
			table.RawSetString(key, toLua(state, item))
		}
		return table
	case []any:
		table := state.NewTable()
		for _, item := range v {
			table.Append(toLua(state, item))
		}
		return table
	case string:
		return lua.LString(v)
	case bool:
		return lua.LBool(v)
	case int64:
		return lua.LNumber(v)
	case float64:
		return lua.LNumber(v)
	default:
		return lua.LNil
	}
}
