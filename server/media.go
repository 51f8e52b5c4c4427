package server

import (
	"mime"
	"strconv"
	"strings"
)

// mediaType returns the request's Content-Type in lower case, without parameters.
func (rq *request) mediaType() string {
	mediaType, _, _ := strings.Cut(rq.header("Content-Type"), ";")
	return strings.ToLower(strings.TrimSpace(mediaType))
}

// isJSON reports whether a body of this type is read as JSON. The form type is what curl sends unasked.
func isJSON(mediaType string) bool {
	return mediaType == "application/json" || mediaType == "" ||
		mediaType == "application/x-www-form-urlencoded" || strings.HasSuffix(mediaType, "+json")
}

func isNDJSON(mediaType string) bool {
	return mediaType == "application/x-ndjson" || mediaType == "application/ndjson" || mediaType == "application/jsonl"
}

// format is a form that fetched records can take.
type format int

const (
	asJSON format = iota
	asLines
	asEvents
)

// accepted returns the format that Accept prefers. JSON serves a client that names none.
func (rq *request) accepted() format {
	best, bestWeight := asJSON, 0.0
	accept := rq.header("Accept")
	if accept == "" || accept == "*/*" || accept == "application/json" {
		return best
	}
	for choice := range strings.SplitSeq(accept, ",") {
		mediaType, params, _ := mime.ParseMediaType(choice)
		weight, err := strconv.ParseFloat(params["q"], 64)
		if err != nil {
			weight = 1
		}
		switch {
		case weight <= bestWeight:
		case mediaType == "application/json":
			best, bestWeight = asJSON, weight
		case isNDJSON(mediaType):
			best, bestWeight = asLines, weight
		case mediaType == "text/event-stream":
			best, bestWeight = asEvents, weight
		}
	}
	return best
}
