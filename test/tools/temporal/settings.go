package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"go.temporal.io/server/common/dynamicconfig"
)

// settings is dynamic config in the shape of the server's file. The file's
// format is the same in every version; the Go API for setting a key is not.
type settings map[string][]constrainedValue

type constrainedValue struct {
	Value json.RawMessage `json:"value"`
}

func (s settings) set(assignment string) error {
	key, value, _ := strings.Cut(assignment, "=")
	if !json.Valid([]byte(value)) {
		return fmt.Errorf("value of %q is not JSON", key)
	}
	s[key] = []constrainedValue{{Value: json.RawMessage(value)}}
	return nil
}

// write saves the settings to a temporary file, which the caller removes.
func (s settings) write() (*dynamicconfig.FileBasedClientConfig, error) {
	file, err := os.CreateTemp("", "dynamic-config-*.yaml")
	if err != nil {
		return nil, fmt.Errorf("create dynamic config: %w", err)
	}
	if err := errors.Join(json.NewEncoder(file).Encode(s), file.Close()); err != nil {
		return nil, fmt.Errorf("write dynamic config: %w", err)
	}
	return &dynamicconfig.FileBasedClientConfig{Filepath: file.Name(), PollInterval: time.Hour}, nil
}
