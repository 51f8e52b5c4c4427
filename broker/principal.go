package broker

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"time"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/internal/problem"
)

// outageTimeout is how long AuthenticateDuringOutage waits for a majority.
const outageTimeout = 500 * time.Millisecond

// Principal is who makes a call. The zero Principal has shown no credential: it may do
// everything while authentication is off, and nothing while it is on. A listener may keep
// a Principal for a connection's life, since each call checks that its token still exists.
type Principal struct{ token *meta.Token }

// adminToken stands for Config.AdminToken. No stored token has an empty name.
var adminToken = &meta.Token{Grants: []meta.Grant{{Action: string(ActionAdmin), Resource: Everything}}}

// HashSecret gives the stored form of a token. Secrets are random and long,
// so a slow or salted hash would add nothing.
func HashSecret(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// RequiresToken reports whether authentication is on.
func (b *Broker) RequiresToken() bool { return b.adminHash != "" }

// Authenticate returns the owner of a secret, for a protocol that signs in once for many calls.
func (b *Broker) Authenticate(ctx context.Context, secret string) (Principal, error) {
	c := b.Begin(ctx, Principal{})
	defer c.End()
	err := c.Authenticate(secret)
	return c.principal, err
}

// Authenticate makes the owner of a secret the call's principal. It shares one
// round to a majority with the call's work. While authentication is off it does nothing.
func (c *Call) Authenticate(secret string) error { return c.authenticate(secret, c.metadata) }

// AuthenticateDuringOutage is Authenticate for what an operator needs when there
// is no majority. If it finds none, it accepts the tokens that this node last knew.
func (c *Call) AuthenticateDuringOutage(secret string) error {
	return c.authenticate(secret, func() (*meta.Metadata, error) {
		ctx, cancel := context.WithTimeout(c.ctx(), outageTimeout)
		defer cancel()
		current, err := c.broker.node.CurrentMetadata(ctx)
		if err != nil {
			return c.broker.node.Metadata(), nil
		}
		return current, nil
	})
}

func (c *Call) authenticate(secret string, metadata func() (*meta.Metadata, error)) error {
	c.principal = Principal{}
	if !c.broker.RequiresToken() {
		return nil
	}
	hash := HashSecret(secret)
	if subtle.ConstantTimeCompare([]byte(hash), []byte(c.broker.adminHash)) == 1 {
		c.principal = Principal{adminToken}
		return nil
	}
	m, err := metadata()
	if err != nil {
		return err
	}
	token, known := m.TokenByHash(hash)
	if !known {
		return problem.New(problem.Unauthenticated,
			"the token is wrong or was revoked; check that it was copied whole, or ask an admin for a new one")
	}
	c.principal = Principal{token}
	c.tokenChecked = true
	return nil
}

// tokenName is "" for the admin token and for no token.
func (p Principal) tokenName() string {
	if p.token == nil {
		return ""
	}
	return p.token.Name
}

// String names the principal in the log.
func (p Principal) String() string {
	switch p.token {
	case nil:
		return "(no token)"
	case adminToken:
		return "(admin token)"
	}
	return p.token.Name
}

// revocable reports whether the principal's token is a stored one.
func (p Principal) revocable() bool { return p.token != nil && p.token != adminToken }

func (p Principal) checkNotRevoked(m *meta.Metadata) error {
	if !p.revocable() {
		return nil
	}
	if _, known := m.TokenByHash(p.token.Hash); !known {
		return problem.New(problem.Unauthenticated, "the token %s was revoked; ask an admin for a new one", p.token.Name)
	}
	return nil
}
