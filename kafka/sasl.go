package kafka

import (
	"bytes"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/brocklog/brock/broker"
	"github.com/brocklog/brock/internal/problem"
)

const plainMechanism = "PLAIN"

// session is how far a connection has come in signing in.
type session struct {
	principal broker.Principal
	// signedIn is true from the start while authentication is off.
	signedIn bool
	// signInTimer closes a connection that has not signed in in time. It is nil while authentication is off.
	signInTimer *time.Timer
	// expectsToken follows a handshake. After one of version 0, the token comes in a frame with no header.
	expectsToken, expectsBareToken bool
}

// check refuses a client that has not signed in, or whose token has been revoked since.
func (s *session) check(call *broker.Call) error {
	if !s.signedIn {
		return errors.New("this server needs a token; use SASL PLAIN, with the token as the password")
	}
	return call.CheckToken()
}

func saslHandshake(r *request, q *kmsg.SASLHandshakeRequest) (kmsg.Response, error) {
	response := kmsg.NewPtrSASLHandshakeResponse()
	response.SupportedMechanisms = []string{plainMechanism}
	if q.Mechanism != plainMechanism {
		response.ErrorCode = kerr.UnsupportedSaslMechanism.Code
		return response, kerr.UnsupportedSaslMechanism
	}
	r.conn.session.expectsToken = true
	r.conn.session.expectsBareToken = q.Version == 0
	return response, nil
}

func saslAuthenticate(r *request, q *kmsg.SASLAuthenticateRequest) (kmsg.Response, error) {
	response := kmsg.NewPtrSASLAuthenticateResponse()
	response.SASLAuthBytes = []byte{}
	if !r.conn.session.expectsToken {
		response.ErrorCode = kerr.IllegalSaslState.Code
		response.ErrorMessage = new("send SaslHandshake first")
		return response, kerr.IllegalSaslState
	}
	err := r.conn.signIn(q.SASLAuthBytes)
	if problem.Is(err, problem.Unauthenticated) {
		response.ErrorCode = kerr.SaslAuthenticationFailed.Code
		response.ErrorMessage = messageOf(err)
		return response, err
	}
	if err != nil {
		// Clients never retry a failed sign-in, so an outage only closes the connection.
		return nil, err
	}
	return response, nil
}

// bareTokenAPI takes the frame that follows a handshake of version 0. Its answer is an empty frame.
var bareTokenAPI = api{key: kmsg.SASLAuthenticate, beforeSignIn: true, start: func(r *request) error {
	r.finish = func() (kmsg.Response, error) {
		if err := r.conn.signIn(r.frame); err != nil {
			return nil, err
		}
		return nil, r.conn.send(make([]byte, sizeBytes))
	}
	return r.readFrame()
}}

// signIn takes PLAIN's message: an identity, a user name and a password, with a NUL between them. Only the password counts.
func (c *conn) signIn(plain []byte) error {
	s := &c.session
	s.expectsToken = false
	s.expectsBareToken = false
	fields := bytes.Split(plain, []byte{0})
	if len(fields) != 3 {
		return problem.New(problem.Unauthenticated, "this is not a SASL PLAIN message; send any user name, and a token as the password")
	}
	principal, err := c.server.broker.Authenticate(c.ctx, string(fields[2]))
	if err != nil {
		return err
	}
	s.principal = principal
	s.signedIn = true
	if s.signInTimer != nil {
		s.signInTimer.Stop()
	}
	return nil
}
