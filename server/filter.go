package server

import (
	"strconv"
	"strings"

	"github.com/brocklog/brock/broker"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

// parseFilter reads the parameters that pick a fetch's records.
func parseFilter(key, keyBase64, contains, match *string) (broker.Filter, error) {
	f := broker.Filter{Contains: orZero(contains), Match: orZero(match)}
	if match != nil && *match == "" {
		return f, problem.Invalid(`match is empty; give JSON, such as {"status":"paid"}, or leave it out`)
	}
	if key != nil || keyBase64 != nil {
		wanted, err := requiredKey(key, keyBase64)
		if err != nil {
			return f, err
		}
		f.HasKey = true
		f.Key = string(wanted)
	}
	return f.Checked()
}

// parseClockedPosition is parsePosition for a request that has a clock, which says what a time is compared with.
func parseClockedPosition(name string, text, clock *string) (broker.Position, error) {
	stored := orZero(clock) == "stored"
	if clock != nil && !stored && *clock != "record" {
		return broker.Position{}, problem.Invalid("clock must be record or stored, not %.100q", *clock)
	}
	position, err := parsePosition(name, text)
	if stored && position.Kind == broker.AtTime {
		position.Kind = broker.AtStoredTime
	}
	return position, err
}

// parseUntil returns nil if the read has no end.
func parseUntil(text, clock *string) (*broker.Position, error) {
	if text == nil {
		return nil, nil
	}
	until, err := parseClockedPosition("until", text, clock)
	return &until, err
}

// parseOffsets reads a list such as 0:17,1:4, which may be empty.
func parseOffsets(text string) (map[int]record.Offset, error) {
	if text == "" {
		return nil, nil
	}
	offsets := map[int]record.Offset{}
	for entry := range strings.SplitSeq(text, ",") {
		before, after, _ := strings.Cut(entry, ":")
		partition, err := strconv.Atoi(before)
		offset, valid := parseOffset(after)
		if err != nil || partition < 0 || !valid {
			return nil, problem.Invalid("offsets has the entry %.100q, which is not a partition and an offset; write a list such as 0:17,1:4", entry)
		}
		if _, repeated := offsets[partition]; repeated {
			return nil, problem.Invalid("offsets names partition %d twice; give each partition once", partition)
		}
		offsets[partition] = offset
	}
	return offsets, nil
}

func parseOffset(text string) (_ record.Offset, valid bool) {
	offset, err := strconv.ParseInt(text, 10, 64)
	return record.Offset(offset), err == nil && offset >= 0
}
