package server

import (
	"regexp"
	"strings"
	"sync"

	"github.com/labstack/echo/v4"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/groups"
	"github.com/brocklog/brock/internal/problem"
)

// GetMetrics answers a Prometheus scrape.
func (s *Server) GetMetrics(c echo.Context) error {
	if s.cfg.Telemetry == nil {
		return problem.New(problem.NotFound, "metrics are off; start the server without OTEL_SDK_DISABLED")
	}
	s.cfg.Telemetry.ServeHTTP(c.Response(), c.Request())
	return nil
}

var echoParameter = regexp.MustCompile(`:(\w+)`)

// measure counts every request of e by its route, as the spec writes it, and
// traces those of the API. It goes outermost, where errors have become answers.
func (s *Server) measure(e *echo.Echo) {
	if s.cfg.Telemetry == nil {
		return
	}
	templates := sync.OnceValue(func() map[string]string {
		all := map[string]string{}
		for _, route := range e.Routes() {
			all[route.Path] = echoParameter.ReplaceAllString(route.Path, "{$1}")
		}
		return all
	})
	e.Use(func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			route := templates()[c.Path()]
			measured, r := s.cfg.Telemetry.Begin(c.Request(), route, strings.HasPrefix(route, "/v1/"))
			c.SetRequest(r)
			defer func() { measured.End(c.Response().Status) }()
			return next(c)
		}
	})
}

// store is Node.Produce, with the records traced and counted.
func (rq *request) store(p cluster.Produce) (cluster.Produced, error) {
	telemetry := rq.server.cfg.Telemetry
	telemetry.AddTraceHeaders(rq.ctx(), p)
	produced, err := rq.server.node.Produce(rq.ctx(), p)
	if err == nil && !produced.Duplicate {
		telemetry.Produced(p.Topic.Name, p.Records)
	}
	return produced, err
}

// transact is Client.Transact, with the records traced and counted.
func (rq *request) transact(client groups.Client, t groups.Transaction) (*groups.Transacted, error) {
	telemetry := rq.server.cfg.Telemetry
	parts := make([]cluster.Produce, len(t.Produce))
	for i, out := range t.Produce {
		parts[i] = cluster.Produce{Topic: out.Topic, Records: out.Records}
	}
	telemetry.AddTraceHeaders(rq.ctx(), parts...)
	done, err := client.Transact(rq.ctx(), t)
	if err == nil && !done.Duplicate {
		for _, p := range parts {
			telemetry.Produced(p.Topic.Name, p.Records)
		}
	}
	return done, err
}

// withoutRecords keeps what is counted of slices, and lets go of the rest.
func withoutRecords(slices []cluster.Slice) (sizes []cluster.Slice) {
	for _, s := range slices {
		if s.Count > 0 {
			s.Runs = nil
			sizes = append(sizes, s)
		}
	}
	return sizes
}
