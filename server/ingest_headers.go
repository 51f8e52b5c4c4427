package server

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
)

var (
	headerName = regexp.MustCompile("^[A-Za-z0-9!#$%&'+.^_`|~-]+$")
	// credentialHeader also matches the secrets that webhook senders and proxies add, such as
	// X-Gitlab-Token. A signature is no secret, and consumers may need it.
	credentialHeader = regexp.MustCompile(`(?i)authorization|cookie|api[-_]?key|(^|[-_])(auth|token|secret|password|jwt|credentials?)($|[-_])`)
	// likelyCredential is for prefixes, which take headers that nobody has looked at.
	likelyCredential = regexp.MustCompile(`(?i)token|secret|passw|passphrase|session|authenticat|[-_]key$|oidc`)
	// deliveryHeader matches names such as I-Twilio-Idempotency-Token, which only sound like credentials.
	deliveryHeader = regexp.MustCompile(`(?i)(idempoten(cy|ce|t)|dedup[a-z]*|delivery)[-_]?(token|key)$`)
)

func isCredential(name string) bool {
	return credentialHeader.MatchString(deliveryHeader.ReplaceAllString(name, ""))
}

// headerCopier collects the request headers that keep_headers asks for.
type headerCopier struct {
	rq       *request
	kept     []record.Header
	warnings []string
}

// keptHeaders returns those of the listed request headers that were sent. A name stays
// as it is listed, and one that a prefix matched is in lower case.
func (rq *request) keptHeaders(list string) (kept []record.Header, warnings []string, err error) {
	if list == "" {
		return nil, nil, nil
	}
	names := strings.Split(list, ",")
	if len(names) > record.MaxHeaders {
		return nil, nil, problem.Invalid("keep_headers lists %d headers; a record may have %d", len(names), record.MaxHeaders)
	}
	copier := headerCopier{rq: rq}
	for _, listed := range names {
		name, isPrefix := strings.CutSuffix(strings.TrimSpace(listed), "*")
		switch {
		case !headerName.MatchString(name):
			err = problem.Invalid("keep_headers: %.100q is not the name of a header, such as X-GitHub-Event, or a prefix, such as ce-*", listed)
		case isPrefix:
			err = copier.keepPrefix(strings.ToLower(name))
		default:
			err = copier.keepName(name)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	return copier.kept, copier.warnings, nil
}

func (c *headerCopier) keepName(name string) error {
	values := c.rq.headerValues(name)
	value := strings.Join(values, ", ")
	switch {
	case isCredential(name):
		return problem.Invalid("keep_headers: %.100s carries credentials, which are never stored; leave it out", name)
	case len(values) == 0:
		return nil
	case !utf8.ValidString(value):
		return problem.Invalid("keep_headers: the header %.100s is not valid UTF-8; leave it out", name)
	case c.holdsAccessToken(value):
		return problem.Invalid("keep_headers: the header %.100s holds an access token, and credentials are never stored; leave it out", name)
	}
	return c.keep(name, value)
}

// keepPrefix passes over what keepName refuses, since the sender chooses which headers there are.
func (c *headerCopier) keepPrefix(prefix string) error {
	sent := c.rq.Request().Header
	for _, canonical := range slices.Sorted(maps.Keys(sent)) {
		name := strings.ToLower(canonical)
		if !strings.HasPrefix(name, prefix) {
			continue
		}
		value := strings.Join(sent[canonical], ", ")
		mayBeSecret := likelyCredential.MatchString(deliveryHeader.ReplaceAllString(name, ""))
		if mayBeSecret || isCredential(name) || c.holdsAccessToken(value) {
			continue
		}
		if !utf8.ValidString(value) {
			c.warnings = []string{"keep_headers: the header " + name + " is not valid UTF-8, so it is left out"}
			continue
		}
		if err := c.keep(name, value); err != nil {
			return err
		}
	}
	return nil
}

// holdsAccessToken finds the request's URL, which some proxies repeat in a header.
func (c *headerCopier) holdsAccessToken(value string) bool {
	return strings.Contains(value, "access_token=") || strings.Contains(strings.ToLower(value), "access_token%3d")
}

func (c *headerCopier) keep(name, value string) error {
	if slices.ContainsFunc(c.kept, func(h record.Header) bool { return strings.EqualFold(string(h.Name), name) }) {
		return nil
	}
	if len(c.kept) == record.MaxHeaders {
		return problem.Invalid("keep_headers matches over %d headers, which is all that a record may have; use a longer prefix", record.MaxHeaders)
	}
	c.kept = append(c.kept, record.Header{Name: []byte(name), Value: []byte(value)})
	return nil
}

// headerValues is Header.Values, and also knows Host, which net/http keeps apart.
func (rq *request) headerValues(name string) []string {
	if strings.EqualFold(name, "Host") {
		return []string{rq.Request().Host}
	}
	return rq.Request().Header.Values(name)
}
