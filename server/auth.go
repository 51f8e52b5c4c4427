package server

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"strings"
	"time"

	"github.com/brocklog/brock/cluster"
	"github.com/brocklog/brock/internal/problem"
)

// admin stands for BROCK_ADMIN_TOKEN. No stored token has an empty name.
var admin = &cluster.Token{Grants: []cluster.Grant{{Action: actionAdmin, Resource: "*"}}}

// outageSyncTimeout is how long a route that must work without a majority waits for one.
const outageSyncTimeout = 500 * time.Millisecond

// hashSecret gives the stored form of a token. Secrets are random and long,
// so a slow or salted hash would add nothing.
func hashSecret(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// authorize checks the caller's token against the route and the names in its path.
// A later call checks that the same token is still in rq.meta.
func (s *Server) authorize(rq *request) error {
	if s.cfg.AdminToken == "" {
		return nil
	}
	if rq.caller != nil {
		return stillValid(rq.caller, rq.meta)
	}
	rule := accessRules[rq.operation.id]
	if rule.public {
		return nil
	}
	token, err := s.authenticate(rq, rule)
	if err != nil {
		return err
	}
	rq.caller, rq.token = token, token.Name
	return rule.check(rq)
}

func (s *Server) authenticate(rq *request, rule accessRule) (*cluster.Token, error) {
	secret, err := rq.secret(rule)
	if err != nil {
		return nil, err
	}
	hash := hashSecret(secret)
	if subtle.ConstantTimeCompare([]byte(hash), []byte(s.adminHash)) == 1 {
		return admin, nil
	}
	if rule.duringOutage {
		ctx, cancel := context.WithTimeout(rq.ctx(), outageSyncTimeout)
		defer cancel()
		if rq.meta, err = s.node.Sync(ctx); err != nil {
			rq.meta = s.node.Metadata()
		}
	}
	meta, err := rq.metadata()
	if err != nil {
		return nil, err
	}
	token, known := meta.TokenByHash(hash)
	if !known {
		rq.Response().Header().Set("WWW-Authenticate", `Bearer error="invalid_token"`)
		return nil, problem.New(problem.Unauthenticated,
			"the token is wrong or was revoked; check that it was copied whole, or ask an admin for a new one")
	}
	return token, nil
}

// secret returns the token that the request carries. No error quotes any part of it.
func (rq *request) secret(rule accessRule) (string, error) {
	if header := rq.header("Authorization"); header != "" {
		scheme, secret, _ := strings.Cut(header, " ")
		if secret = strings.TrimSpace(secret); secret == "" || !strings.EqualFold(scheme, "Bearer") {
			return "", problem.New(problem.Unauthenticated, "the Authorization header must be the word Bearer, a space and the token")
		}
		return secret, nil
	}
	secret := rq.QueryParam("access_token")
	switch {
	case secret == "":
		return "", problem.New(problem.Unauthenticated, "this server needs a token; send it in the header Authorization: Bearer <token>")
	case rule.tokenInQuery == nil || !rule.tokenInQuery(rq):
		return "", problem.New(problem.Unauthenticated,
			"only event streams and ingest take access_token; send the token in the header Authorization: Bearer <token>")
	}
	return secret, nil
}

// revocable reports whether token is a stored one. It is nil without authentication.
func revocable(token *cluster.Token) bool { return token != nil && token != admin }

func stillValid(token *cluster.Token, meta *cluster.Metadata) error {
	if !revocable(token) {
		return nil
	}
	if _, known := meta.TokenByHash(token.Hash); !known {
		return problem.New(problem.Unauthenticated, "the token %s was revoked; ask an admin for a new one", token.Name)
	}
	return nil
}

// untilRevoked runs long work, and ends its context if the caller's token is revoked.
// The revocation is then the error, whatever work returned.
func (rq *request) untilRevoked(ctx context.Context, work func(context.Context) error) error {
	token, node := rq.caller, rq.server.node
	if !revocable(token) {
		return work(ctx)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		defer cancel()
		for meta := node.Metadata(); stillValid(token, meta) == nil; meta = node.Metadata() {
			select {
			case <-meta.Superseded():
			case <-ctx.Done():
				return
			}
		}
	}()
	err := work(ctx)
	if revoked := stillValid(token, node.Metadata()); revoked != nil {
		return revoked
	}
	return err
}
