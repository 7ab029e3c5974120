package sidecar

import (
	"iter"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

// message is an encoded protobuf message, read in place so that payloads are neither copied nor decoded.
// A field that is absent or damaged reads as its zero value: the server judges what is valid.
type message []byte

// values yields the encoded value of each occurrence of a field, without a length prefix.
func (m message) values(field protowire.Number, wireType protowire.Type) iter.Seq[message] {
	return func(yield func(message) bool) {
		for rest := m; len(rest) > 0; {
			number, typ, tagSize := protowire.ConsumeTag(rest)
			if tagSize < 0 {
				return
			}
			size := protowire.ConsumeFieldValue(number, typ, rest[tagSize:])
			if size < 0 {
				return
			}
			value := rest[tagSize : tagSize+size]
			rest = rest[tagSize+size:]
			if number != field || typ != wireType {
				continue
			}
			if typ == protowire.BytesType {
				value, _ = protowire.ConsumeBytes(value)
			}
			if !yield(value) {
				return
			}
		}
	}
}

func (m message) each(field protowire.Number) iter.Seq[message] {
	return m.values(field, protowire.BytesType)
}

func (m message) child(field protowire.Number) (last message) {
	for value := range m.each(field) {
		last = value
	}
	return last
}

func (m message) text(field protowire.Number) string { return string(m.child(field)) }

func (m message) number(field protowire.Number) int64 {
	var last uint64
	for value := range m.values(field, protowire.VarintType) {
		last, _ = protowire.ConsumeVarint(value)
	}
	return int64(last) //nolint:gosec // Protobuf encodes a negative number so.
}

// longestDuration keeps sums of times from overflowing.
const longestDuration = 100 * 365 * 24 * time.Hour

// duration reads a Duration, or a Timestamp as the time since 1970.
func (m message) duration(field protowire.Number) time.Duration {
	value := m.child(field)
	seconds := min(value.number(1), int64(longestDuration/time.Second))
	return time.Duration(seconds)*time.Second + time.Duration(value.number(2))
}

// switchOff sets a bool to false in place, and reports whether it was true.
func (m message) switchOff(field protowire.Number) (changed bool) {
	for value := range m.values(field, protowire.VarintType) {
		for i := range value {
			changed = changed || value[i]&0x7f != 0
			value[i] &= 0x80 // The bit that says whether another byte follows.
		}
	}
	return changed
}
