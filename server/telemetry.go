package server

import (
	"bytes"
	"maps"
	"net/http"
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
	rq := requestOf(c)
	page, err := s.renderMetrics(rq)
	if err != nil {
		return err
	}
	if err := rq.answerMemory.grow(rq.ctx(), int64(page.body.Cap())); err != nil {
		return err
	}
	maps.Copy(c.Response().Header(), page.header)
	return rq.send(page.status, page.header["Content-Type"], page.body.Bytes())
}

// renderMetrics makes the whole page before any is sent. A collection takes many times
// the memory of its text, so a slow reader must not be able to keep one alive.
func (s *Server) renderMetrics(rq *request) (*renderedPage, error) {
	if !s.scrapes.enter(rq.ctx()) {
		return nil, problem.New(problem.Overloaded, "this node is busy with other scrapes; try again shortly")
	}
	defer s.scrapes.leave()
	page := &renderedPage{status: http.StatusOK, header: http.Header{}}
	s.cfg.Telemetry.ServeHTTP(page, rq.Request())
	return page, nil
}

// renderedPage is an http.ResponseWriter that keeps the answer.
type renderedPage struct {
	status int
	header http.Header
	body   bytes.Buffer
}

func (p *renderedPage) Header() http.Header         { return p.header }
func (p *renderedPage) WriteHeader(status int)      { p.status = status }
func (p *renderedPage) Write(b []byte) (int, error) { return p.body.Write(b) }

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
	if err := rq.reserveEncoded(p); err != nil {
		return cluster.Produced{}, err
	}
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
	if err := rq.reserveEncoded(parts...); err != nil {
		return nil, err
	}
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
