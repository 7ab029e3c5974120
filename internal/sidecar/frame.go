package sidecar

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
)

const (
	// maxMessageSize is the most that Temporal's SDKs and the parts of its server accept. The server applies its own lower limit.
	maxMessageSize = 128 << 20
	// A message is preceded by one byte that says whether it is compressed, and four that give its length.
	prefixSize = 5
)

var errTooLarge = fmt.Errorf("the message is larger than %d MiB", maxMessageSize>>20)

// frame is the body of a unary gRPC request or response: one message with its prefix, or nothing.
type frame []byte

func frameOf(m message) frame {
	f := make(frame, prefixSize, prefixSize+len(m))
	binary.BigEndian.PutUint32(f[1:], uint32(len(m))) //nolint:gosec // It is at most maxMessageSize.
	return append(f, m...)
}

// readFrame reads a body to its end.
func readFrame(body io.Reader) (frame, error) {
	f := make(frame, prefixSize)
	if _, err := io.ReadFull(body, f); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	size := int(binary.BigEndian.Uint32(f[1:]))
	if size > maxMessageSize {
		return nil, errTooLarge
	}
	f = slices.Grow(f, size)[:prefixSize+size]
	if _, err := io.ReadFull(body, f[prefixSize:]); err != nil {
		return nil, err
	}
	if _, err := io.ReadFull(body, make([]byte, 1)); err == nil {
		return nil, errors.New("a unary call has more than one message")
	} else if !errors.Is(err, io.EOF) {
		return nil, err
	}
	return f, nil
}

var gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}

// open returns the message. It shares the frame's memory unless that is compressed.
// Gzip is the only compression that Temporal takes.
func (f frame) open() (message, error) {
	if len(f) == 0 {
		return nil, nil
	}
	if f[0] == 0 {
		return message(f[prefixSize:]), nil
	}
	reader, _ := gzipReaders.Get().(*gzip.Reader)
	defer gzipReaders.Put(reader)
	source := bytes.NewReader(f[prefixSize:])
	defer source.Reset(nil) // Or the pool would hold on to the frame.
	if err := reader.Reset(source); err != nil {
		return nil, fmt.Errorf("decompress with gzip: %w", err)
	}
	m, err := io.ReadAll(io.LimitReader(reader, maxMessageSize+1))
	if err != nil {
		return nil, fmt.Errorf("decompress with gzip: %w", err)
	}
	if len(m) > maxMessageSize {
		return nil, errTooLarge
	}
	return m, nil
}
