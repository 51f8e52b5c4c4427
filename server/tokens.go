package server

import (
	"bytes"
	"crypto/rand"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/timeparse"
	"github.com/brocklog/brock/server/api"
)

const (
	maxTokens = 10_000
	maxGrants = 100
	// secretPrefix lets people and secret scanners recognise a token.
	secretPrefix = "brock_"
)

// CreateToken makes a token, and answers with the only copy of its secret.
func (s *Server) CreateToken(c echo.Context) error {
	rq := requestOf(c)
	var body api.TokenRequest
	if err := rq.decode(&body); err != nil {
		return err
	}
	if err := cluster.CheckName("token", body.Name); err != nil {
		return err
	}
	grants, err := checkGrants(body.Grants)
	if err != nil {
		return err
	}
	meta, err := rq.metadata()
	if err != nil {
		return err
	}
	if len(meta.Tokens()) >= maxTokens {
		return problem.Invalid("there are %d tokens, which is the limit; revoke some first", maxTokens)
	}
	secret := secretPrefix + rand.Text()
	token := cluster.Token{Name: body.Name, Hash: hashSecret(secret), Grants: grants, CreatedAtMs: time.Now().UnixMilli()}
	if err := s.node.CreateToken(rq.ctx(), token); err != nil {
		return err
	}
	s.log.Info("token created", "name", token.Name, "grants", grants, "by", rq.callerName())
	if s.cfg.AdminToken == "" {
		s.log.Warn("tokens restrict nothing until the server is started with BROCK_ADMIN_TOKEN")
	}
	answer := tokenAnswer(&token)
	answer.Token = &secret
	rq.Response().Header()["Cache-Control"] = noStore
	return rq.sendJSON(http.StatusCreated, answer)
}

func checkGrants(given []api.Grant) ([]cluster.Grant, error) {
	if len(given) > maxGrants {
		return nil, problem.Invalid("grants has %d entries, over the limit of %d; a prefix such as orders* covers many names", len(given), maxGrants)
	}
	grants := make([]cluster.Grant, len(given))
	for i, g := range given {
		// A prefix is valid if some name can start with it.
		name := g.Resource
		if prefix, wild := strings.CutSuffix(name, "*"); wild {
			name = prefix + "x"
		}
		switch {
		case g.Action != actionAdmin && g.Action != actionGroup && !slices.Contains(topicActions, g.Action):
			return nil, problem.Invalid("grants[%d].action must be produce, consume, manage, group or admin, not %.100q", i, g.Action)
		case g.Action == actionAdmin && g.Resource != "*":
			return nil, problem.Invalid("grants[%d].resource must be * for admin, which allows everything; for some topics, grant manage", i)
		case cluster.CheckName("resource", name) != nil:
			return nil, problem.Invalid("grants[%d].resource must be a name, or the start of one followed by *, not %.300q", i, g.Resource)
		}
		grants[i] = cluster.Grant{Action: g.Action, Resource: g.Resource}
	}
	return grants, nil
}

// ListTokens lists the tokens, without their secrets or hashes.
func (s *Server) ListTokens(c echo.Context) error {
	rq := requestOf(c)
	meta, err := rq.metadata()
	if err != nil {
		return err
	}
	// With many grants the list can be larger than the whole budget, so it is written in chunks.
	const usualTokenBytes = 256
	tokens := meta.Tokens()
	if err := rq.answerMemory.grow(rq.ctx(), min(int64(len(tokens))*usualTokenBytes, chunkBytes)); err != nil {
		return err
	}
	a := rq.newAnswer(typeJSON, int64(len(tokens))*usualTokenBytes)
	a.b = append(a.b, `{"tokens":[`...)
	for i, token := range tokens {
		if i > 0 {
			a.b = append(a.b, ',')
		}
		entry := bytes.TrimSpace(marshal(tokenAnswer(token)))
		if err := a.room(len(entry)); err != nil {
			return err
		}
		a.b = append(a.b, entry...)
	}
	a.b = append(a.b, "]}\n"...)
	return a.finish()
}

// DeleteToken revokes a token.
func (s *Server) DeleteToken(c echo.Context, name api.Name) error {
	rq := requestOf(c)
	if err := cluster.CheckName("token", name); err != nil {
		return err
	}
	if err := s.node.DeleteToken(rq.ctx(), name); err != nil {
		return err
	}
	s.log.Info("token revoked", "name", name, "by", rq.callerName())
	return c.NoContent(http.StatusNoContent)
}

func tokenAnswer(t *cluster.Token) api.Token {
	answer := api.Token{Name: t.Name, Grants: make([]api.Grant, len(t.Grants)), CreatedAt: new(timeparse.FormatTime(t.CreatedAtMs))}
	for i, g := range t.Grants {
		answer.Grants[i] = api.Grant{Action: g.Action, Resource: g.Resource}
	}
	return answer
}

// callerName names the caller in the log.
func (rq *request) callerName() string {
	switch rq.caller {
	case nil:
		return "(no token)"
	case admin:
		return "(admin token)"
	}
	return rq.token
}
