package worker

import (
	"errors"

	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/workflow"
)

// SmokeResult shows a gate's input as it arrived. With no input, only BuildID is set.
type SmokeResult struct {
	BuildID     string
	Encoding    string
	MessageType string
	Data        []byte
}

func (b build) smoke(_ workflow.Context, input converter.RawValue) (SmokeResult, error) {
	b.panicIfBroken()
	if b.FailGate {
		return SmokeResult{}, errors.New("gate failed on purpose")
	}
	metadata := input.Payload().GetMetadata()
	return SmokeResult{
		BuildID:     b.BuildID,
		Encoding:    string(metadata[converter.MetadataEncoding]),
		MessageType: string(metadata[converter.MetadataMessageType]),
		Data:        input.Payload().GetData(),
	}, nil
}
