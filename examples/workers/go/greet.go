package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"go.temporal.io/sdk/workflow"
)

// Greet is the workflow.
func Greet(ctx workflow.Context, name string) (greeting string, err error) {
	ctx = workflow.WithStartToCloseTimeout(ctx, 20*time.Second)
	err = workflow.ExecuteActivity(ctx, Compose, name).Get(ctx, &greeting)
	return greeting, err
}

// Compose is its activity. The tutorial makes a bad build by giving it a greeting of two words.
func Compose(_ context.Context, name string) (string, error) {
	greeting := cmp.Or(os.Getenv("GREETING"), "Hello")
	if strings.Contains(greeting, " ") {
		return "", errors.New("GREETING must be one word")
	}
	return greeting + ", " + name, nil
}
