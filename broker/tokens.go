package broker

import (
	"crypto/rand"
	"time"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/problem"
)

const (
	maxTokens = 10_000
	// secretPrefix lets people and secret scanners recognise a token.
	secretPrefix = "brock_"
)

// Tokens makes, lists and revokes tokens, all of which needs admin.
type Tokens struct{ call *Call }

// Tokens returns the call's way to tokens.
func (c *Call) Tokens() Tokens { return Tokens{c} }

// Create makes a token, and returns the only copy of its secret.
func (ts Tokens) Create(name string, grants []meta.Grant) (token *meta.Token, secret string, err error) {
	c := ts.call
	if err := c.Require(Everything, ActionAdmin); err != nil {
		return nil, "", err
	}
	if err := meta.CheckName("token", name); err != nil {
		return nil, "", err
	}
	if err := checkGrants(grants); err != nil {
		return nil, "", err
	}
	current, err := c.metadata()
	if err != nil {
		return nil, "", err
	}
	if len(current.Tokens()) >= maxTokens {
		return nil, "", problem.Invalid("there are %d tokens, which is the limit; revoke some first", maxTokens)
	}

	secret = secretPrefix + rand.Text()
	token = &meta.Token{Name: name, Hash: HashSecret(secret), Grants: grants, CreatedAtMs: time.Now().UnixMilli()}
	if err := c.broker.node.CreateToken(c.ctx(), *token); err != nil {
		return nil, "", err
	}
	c.broker.log.Info("token created", "name", name, "grants", grants, "by", c.principal.String())
	if !c.broker.RequiresToken() {
		c.broker.log.Warn("tokens restrict nothing until the server is started with BROCK_ADMIN_TOKEN")
	}
	return token, secret, nil
}

// List returns all tokens, by name. They are shared, and must not be changed.
func (ts Tokens) List() ([]*meta.Token, error) {
	if err := ts.call.Require(Everything, ActionAdmin); err != nil {
		return nil, err
	}
	current, err := ts.call.metadata()
	if err != nil {
		return nil, err
	}
	return current.Tokens(), nil
}

// Revoke deletes a token, which also ends its waits, streams and backups.
func (ts Tokens) Revoke(name string) error {
	c := ts.call
	if err := c.Require(Everything, ActionAdmin); err != nil {
		return err
	}
	if err := meta.CheckName("token", name); err != nil {
		return err
	}
	if err := c.broker.node.DeleteToken(c.ctx(), name); err != nil {
		return err
	}
	c.broker.log.Info("token revoked", "name", name, "by", c.principal.String())
	return nil
}
