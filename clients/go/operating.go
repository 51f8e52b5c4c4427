package brock

import (
	"context"
	"io"
	"net/http"

	"github.com/brocklog/brock/clients/go/internal/api"
)

// CreateToken creates a token. Its secret, in the Token field, cannot be read again.
func (c *Client) CreateToken(ctx context.Context, name string, grants ...Grant) (*Token, error) {
	body := jsonBody(map[string]any{"name": name, "grants": grants})
	k := request(api.NewCreateTokenRequestWithBody(root, jsonType, body))
	return answer[Token](ctx, c, k.with(onceOnly))
}

// Tokens lists the tokens, without their secrets.
func (c *Client) Tokens(ctx context.Context) ([]Token, error) {
	type tokenList struct {
		Tokens []Token `json:"tokens"`
	}
	list, err := answer[tokenList](ctx, c, request(api.NewListTokensRequest(root)))
	if err != nil {
		return nil, err
	}
	return list.Tokens, nil
}

// DeleteToken revokes a token.
func (c *Client) DeleteToken(ctx context.Context, name string) error {
	return c.send(ctx, request(api.NewDeleteTokenRequest(root, name)).naming(name).with(onceOnly))
}

// Cluster describes the cluster's nodes.
func (c *Client) Cluster(ctx context.Context) (*Cluster, error) {
	return answer[Cluster](ctx, c, request(api.NewGetClusterRequest(root)))
}

// RemoveNode starts to move a node's replicas away. The node leaves the cluster once they are gone.
func (c *Client) RemoveNode(ctx context.Context, id int) error {
	return c.send(ctx, request(api.NewRemoveNodeRequest(root, id)).with(onceOnly))
}

// Backup copies a backup archive to w and returns its size. After an error, what w received is of no use.
// Once the archive has begun, only ctx limits how long it takes.
func (c *Client) Backup(ctx context.Context, w io.Writer) (written int64, err error) {
	var copyErr error
	k := request(api.NewBackupRequest(root))
	k.stream = true
	k.read = func(resp *http.Response) error {
		// Reported apart from the attempt, since it may be w's and must not be retried.
		written, copyErr = io.Copy(w, resp.Body)
		return nil
	}
	if err := c.send(ctx, k); err != nil {
		return 0, err
	}
	return written, copyErr
}

// Healthy returns nil once a node says that it is alive.
func (c *Client) Healthy(ctx context.Context) error {
	return c.send(ctx, request(api.NewGetHealthRequest(root)))
}

// Ready returns nil once a node says that it can serve.
func (c *Client) Ready(ctx context.Context) error {
	return c.send(ctx, request(api.NewGetReadinessRequest(root)))
}

// Metrics returns one node's metrics as Prometheus text.
func (c *Client) Metrics(ctx context.Context) ([]byte, error) {
	return c.answerBytes(ctx, request(api.NewGetMetricsRequest(root)))
}

// Spec returns the OpenAPI document that the server implements.
func (c *Client) Spec(ctx context.Context) ([]byte, error) {
	return c.answerBytes(ctx, request(api.NewGetSpecRequest(root)))
}
