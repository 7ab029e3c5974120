package main

import (
	"context"
	"sync/atomic"

	sdkworker "go.temporal.io/sdk/worker"
)

// tunerTarget is the share of memory and of CPU that the resource-based tuner aims for.
const tunerTarget = 0.8

// setSlots chooses where a worker's slots come from.
func setSlots(options *sdkworker.Options, s settings) (err error) {
	switch {
	case s.memoryUsed > 0:
		options.Tuner, err = sdkworker.NewResourceBasedTuner(sdkworker.ResourceBasedTunerOptions{
			TargetMem: tunerTarget, TargetCpu: tunerTarget, InfoSupplier: steadyMachine{s.memoryUsed},
		})
	case s.stall:
		options.Tuner, err = newStallingTuner(s.slots)
	default:
		options.MaxConcurrentActivityExecutionSize = s.slots
	}
	return err
}

// steadyMachine keeps the tuner from seeing the load of other tests.
type steadyMachine struct{ memoryUsed float64 }

func (m steadyMachine) MemoryUsage(*sdkworker.SysInfoContext) (float64, error) {
	return m.memoryUsed, nil
}

func (steadyMachine) CpuUsage(*sdkworker.SysInfoContext) (float64, error) { return 0, nil } //nolint:revive // The SDK names it.

// stallingTuner has fixed numbers of slots, but grants none for activities once one has been used.
type stallingTuner struct {
	sdkworker.WorkerTuner
	activities *stallingSupplier
}

func newStallingTuner(slots int) (sdkworker.WorkerTuner, error) {
	fixed, err := sdkworker.NewFixedSizeTuner(sdkworker.FixedSizeTunerOptions{NumActivitySlots: slots})
	if err != nil {
		return nil, err
	}
	return stallingTuner{fixed, &stallingSupplier{SlotSupplier: fixed.GetActivityTaskSlotSupplier()}}, nil
}

func (t stallingTuner) GetActivityTaskSlotSupplier() sdkworker.SlotSupplier { return t.activities }

type stallingSupplier struct {
	sdkworker.SlotSupplier
	stalled atomic.Bool
}

func (s *stallingSupplier) MarkSlotUsed(info sdkworker.SlotMarkUsedInfo) {
	s.stalled.Store(true)
	s.SlotSupplier.MarkSlotUsed(info)
}

func (s *stallingSupplier) ReserveSlot(ctx context.Context, info sdkworker.SlotReservationInfo) (*sdkworker.SlotPermit, error) {
	if s.stalled.Load() {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	return s.SlotSupplier.ReserveSlot(ctx, info)
}

// TryReserveSlot refuses eager activities.
func (*stallingSupplier) TryReserveSlot(sdkworker.SlotReservationInfo) *sdkworker.SlotPermit {
	return nil
}
