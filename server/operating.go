package server

import (
	"math"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/brocklog/brock"
	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/server/api"
)

var healthy = marshal(api.Health{Status: "ok"})

// GetHealth answers as long as the process does.
func (s *Server) GetHealth(c echo.Context) error {
	return requestOf(c).send(http.StatusOK, typeJSON, healthy)
}

// GetReadiness tells a load balancer whether to send requests here.
func (s *Server) GetReadiness(c echo.Context) error {
	if s.leaving.Load() {
		return errStopping()
	}
	if err := s.node.Ready(requestOf(c).ctx()); err != nil {
		return problem.New(problem.Unavailable, "%v", err)
	}
	return s.GetHealth(c)
}

func errStopping() error {
	return problem.New(problem.Unavailable, "this node is stopping; try another, or try again shortly")
}

// GetSpec serves openapi.yaml.
func (s *Server) GetSpec(c echo.Context) error {
	return requestOf(c).send(http.StatusOK, []string{"application/yaml"}, brock.Spec)
}

// GetConsole serves the web console.
func (s *Server) GetConsole(c echo.Context) error { return s.page(c) }

// GetDocs serves the reference page.
func (s *Server) GetDocs(c echo.Context) error { return s.page(c) }

func (s *Server) page(c echo.Context) error {
	s.pages[c.Path()].ServeHTTP(c.Response(), c.Request())
	return nil
}

// GetCluster lists the nodes as this one sees them. It needs no majority, since
// it is what an operator asks for when there is none.
func (s *Server) GetCluster(c echo.Context) error {
	self, nodes := s.node.Nodes()
	answer := api.Cluster{ID: s.node.Metadata().ClusterID, Version: s.cfg.Version, Self: int(self), Nodes: make([]api.Node, len(nodes))}
	answer.ClusterVersion = new(int(s.node.Metadata().ClusterVersion()))
	for i, n := range nodes {
		answer.Nodes[i] = api.Node{ID: int(n.ID), URL: n.URL, State: n.State}
		if n.Release != "" {
			answer.Nodes[i].Version = &n.Release
		}
	}
	return requestOf(c).sendJSON(http.StatusOK, answer)
}

// RemoveNode starts to move a node's replicas away.
func (s *Server) RemoveNode(c echo.Context, id int) error {
	if id < 1 || int64(id) > math.MaxUint32 {
		return problem.New(problem.NotFound, "there is no node %d; GET /v1/cluster lists the nodes", id)
	}
	if err := s.node.RemoveNode(requestOf(c).ctx(), cluster.NodeID(id)); err != nil {
		return err
	}
	return c.NoContent(http.StatusAccepted)
}
