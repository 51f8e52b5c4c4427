package server

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/server/api"
)

var (
	headerName = regexp.MustCompile("^[A-Za-z0-9!#$%&'+.^_`|~-]+$")
	// credentialHeader also matches the secrets that webhook senders and proxies add, such as
	// X-Gitlab-Token. A signature is no secret, and consumers may need it.
	credentialHeader = regexp.MustCompile(`(?i)authorization|cookie|api[-_]?key|(^|[-_])(auth|token|secret|password|jwt|credentials?)($|[-_])`)
)

// keptHeaders returns those of the listed request headers that were sent, under their names as listed.
func (rq *request) keptHeaders(list string) (kept []record.Header, _ error) {
	if list == "" {
		return nil, nil
	}
	names := strings.Split(list, ",")
	if len(names) > record.MaxHeaders {
		return nil, problem.Invalid("keep_headers lists %d headers; a record may have %d", len(names), record.MaxHeaders)
	}
	for _, name := range names {
		name = strings.TrimSpace(name)
		values, err := rq.namedHeader("keep_headers", name)
		if err != nil {
			return nil, err
		}
		repeated := slices.ContainsFunc(kept, func(h record.Header) bool { return strings.EqualFold(string(h.Name), name) })
		switch value := strings.Join(values, ", "); {
		case len(values) == 0 || repeated:
		case !utf8.ValidString(value):
			return nil, problem.Invalid("keep_headers: the header %s is not valid UTF-8; leave it out", name)
		case strings.Contains(value, "access_token="):
			// Some proxies repeat the request's URL in a header.
			return nil, problem.Invalid("keep_headers: the header %s holds an access token, and credentials are never stored; leave it out", name)
		default:
			kept = append(kept, record.Header{Name: []byte(name), Value: []byte(value)})
		}
	}
	return kept, nil
}

// namedHeader returns the values of a request header that a parameter names.
func (rq *request) namedHeader(parameter, name string) ([]string, error) {
	switch {
	case !headerName.MatchString(name):
		return nil, problem.Invalid("%s: %.100q is not the name of a header, such as X-GitHub-Event", parameter, name)
	case credentialHeader.MatchString(name):
		return nil, problem.Invalid("%s: %.100s carries credentials, which are never stored; leave it out", parameter, name)
	case strings.EqualFold(name, "Host"):
		return []string{rq.Request().Host}, nil
	}
	return rq.Request().Header.Values(name), nil
}

// ingestIdempotencyKey refuses a request that lacks the header it names, which would otherwise lose its protection unnoticed.
func (rq *request) ingestIdempotencyKey(params api.IngestParams) (*string, error) {
	if params.IdempotencyHeader == nil {
		return params.IdempotencyKey, nil
	}
	values, err := rq.namedHeader("idempotency_header", *params.IdempotencyHeader)
	if err != nil {
		return nil, err
	}
	if len(values) != 1 || values[0] == "" {
		return nil, problem.Invalid("idempotency_header names %.100s, so the request must have that header, once and not empty", *params.IdempotencyHeader)
	}
	return &values[0], nil
}
