package server

import (
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/server/api"
)

// routes registers the generated routes. It builds each one's chain once,
// where Echo would for every request, and answers HEAD wherever it answers GET.
type routes struct{ *echo.Echo }

func (r routes) add(method, path string, h echo.HandlerFunc, chain []echo.MiddlewareFunc) *echo.Route {
	for _, wrap := range slices.Backward(chain) {
		h = wrap(h)
	}
	return r.Add(method, path, h)
}

func (r routes) GET(path string, h echo.HandlerFunc, m ...echo.MiddlewareFunc) *echo.Route {
	r.add(http.MethodHead, path, h, m)
	return r.add(http.MethodGet, path, h, m)
}

func (r routes) POST(path string, h echo.HandlerFunc, m ...echo.MiddlewareFunc) *echo.Route {
	return r.add(http.MethodPost, path, h, m)
}

func isProbe(path string) bool { return path == "/healthz" || path == "/readyz" }

// operation is what is known of one route of the spec.
type operation struct {
	access accessRule
	// query holds the kind of each query parameter.
	query map[string]reflect.Kind
}

// operations returns, by operationId, what runs before each generated handler.
// It reads the generated interface, so it cannot fall behind the spec.
func operations() map[string][]echo.MiddlewareFunc {
	chains := map[string][]echo.MiddlewareFunc{}
	for method := range reflect.TypeFor[api.ServerInterface]().Methods() {
		id := strings.ToLower(method.Name[:1]) + method.Name[1:]
		op := &operation{access: accessRules[id], query: queryParameters(method.Type)}
		chains[id] = []echo.MiddlewareFunc{op.admit}
	}
	return chains
}

// queryParameters reads them from a handler's last argument, which is a struct if there are any.
func queryParameters(handler reflect.Type) map[string]reflect.Kind {
	kinds := map[string]reflect.Kind{}
	params := handler.In(handler.NumIn() - 1)
	if params.Kind() != reflect.Struct {
		return kinds
	}
	for field := range params.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("form"), ",")
		if name != "" {
			kinds[name] = pointee(field.Type).Kind()
		}
	}
	return kinds
}

// admit passes on only a request whose token and query fit the operation.
func (op *operation) admit(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		rq := requestOf(c)
		rq.operation = op
		if err := rq.authorize(op.access); err != nil {
			return err
		}
		if err := op.checkQuery(rq); err != nil {
			return err
		}
		return next(rq)
	}
}

// checkQuery refuses a query parameter that is malformed, unknown or repeated.
func (op *operation) checkQuery(rq *request) error {
	raw := rq.Request().URL.RawQuery
	if raw == "" || op.access.anyQuery {
		return nil
	}
	// Echo drops a pair that it cannot decode, which would quietly change the request.
	if strings.ContainsAny(raw, "%;") {
		if _, err := url.ParseQuery(raw); err != nil {
			return problem.Invalid("the query string is malformed (%v); write %% as %%25 and ; as %%3B", err)
		}
	}
	for name, values := range rq.QueryParams() {
		if _, known := op.query[name]; !known {
			takes := "none"
			if len(op.query) > 0 {
				takes = strings.Join(slices.Sorted(maps.Keys(op.query)), ", ")
			}
			return problem.Invalid("%.100q is an unknown query parameter; this route takes %s", name, takes)
		}
		if len(values) > 1 {
			return problem.Invalid("the query parameter %s is repeated; give it once", name)
		}
	}
	return nil
}

var boundParameter = regexp.MustCompile(`^(?:Invalid format for parameter|Expected one value for) ([\w-]+)`)

// routingProblem words an error of Echo's router or of the generated parameter binding.
func (rq *request) routingProblem(err *echo.HTTPError) *problem.Error {
	r := rq.Request()
	switch err.Code {
	case http.StatusNotFound:
		if strings.HasSuffix(r.URL.Path, "/") {
			return problem.New(problem.NotFound, "there is no route %.300q; remove the last /, or add the name that should follow it", r.URL.Path)
		}
		return problem.New(problem.NotFound, "there is no route %.300q; /docs lists the routes", r.URL.Path)
	case http.StatusMethodNotAllowed:
		return problem.New(problem.MethodNotAllowed, "%.300q does not take %.20s; it takes %s",
			r.URL.Path, r.Method, rq.Response().Header().Get(echo.HeaderAllow))
	}
	message, _ := err.Message.(string)
	match := boundParameter.FindStringSubmatch(message)
	if match == nil || rq.operation == nil {
		return problem.From(err)
	}
	name := match[1]
	kind, inQuery := rq.operation.query[name]
	value := rq.QueryParam(name)
	switch {
	case inQuery && !rq.QueryParams().Has(name):
		return problem.Invalid("the query parameter %s is required", name)
	case kind == reflect.Bool:
		return problem.Invalid("%s must be true or false, not %.100q", name, value)
	case !inQuery && r.Header.Values(name) != nil:
		return problem.Invalid("the header %s must be given once, with a value", name)
	case !inQuery:
		value = rq.Param(name)
		if value == "" {
			return problem.Invalid("the path has no %s", name)
		}
	}
	return problem.Invalid("%s must be an integer, not %.100q", name, value)
}
