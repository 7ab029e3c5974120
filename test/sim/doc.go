// Package sim hunts for bad interleavings. It runs the real scaler, pacer, keeper and reconciler
// against package model, on a virtual clock, through stories drawn from seeds.
// CONTRIBUTING.md says how to run it, and how to replay a failure.
package sim
