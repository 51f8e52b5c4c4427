package brock

import (
	"context"

	"github.com/brocklog/brock/clients/go/internal/api"
)

// PutHook creates or replaces a hook. If its secret changes, the old one verifies for another day.
func (c *Client) PutHook(ctx context.Context, name string, s HookSettings) (*Hook, error) {
	return answer[Hook](ctx, c, request(api.NewPutHookRequest(root, name, api.HookSettings(s))).naming(name))
}

// Hook describes a hook, without its secret.
func (c *Client) Hook(ctx context.Context, name string) (*Hook, error) {
	return answer[Hook](ctx, c, request(api.NewGetHookRequest(root, name)).naming(name))
}

// Hooks lists all hooks by name.
func (c *Client) Hooks(ctx context.Context) ([]Hook, error) {
	type hookList struct {
		Hooks   []Hook `json:"hooks"`
		HasMore bool   `json:"has_more"`
	}
	all := []Hook{}
	var params api.ListHooksParams
	for {
		page, err := answer[hookList](ctx, c, request(api.NewListHooksRequest(root, &params)))
		if err != nil {
			return nil, err
		}
		all = append(all, page.Hooks...)
		if !page.HasMore || len(page.Hooks) == 0 {
			return all, nil
		}
		params.After = &all[len(all)-1].Name
	}
}

// DeleteHook deletes a hook. Its topic stays.
func (c *Client) DeleteHook(ctx context.Context, name string) error {
	return c.send(ctx, request(api.NewDeleteHookRequest(root, name)).naming(name).with(onceOnly))
}
