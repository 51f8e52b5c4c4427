package brock

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/brocklog/brock/clients/go/internal/api"
)

// CreateQueue creates a queue. It also succeeds, with created false, if the queue exists with the settings given.
// Only the answer that made a push's secret has it.
func (c *Client) CreateQueue(ctx context.Context, name string, s QueueSettings) (q *Queue, created bool, err error) {
	k := queueSettingsCall(api.NewCreateQueueRequestWithBody, name, s)
	k.read = func(resp *http.Response) error {
		q = new(Queue)
		created = resp.StatusCode == http.StatusCreated
		return json.NewDecoder(resp.Body).Decode(q)
	}
	if err := c.send(ctx, k); err != nil {
		return nil, false, err
	}
	return q, created, nil
}

// AlterQueue changes the settings that are not nil. An empty Push ends the push.
func (c *Client) AlterQueue(ctx context.Context, name string, s QueueSettings) (*Queue, error) {
	return answer[Queue](ctx, c, queueSettingsCall(api.NewAlterQueueRequestWithBody, name, s))
}

func queueSettingsCall(build bodyRequestBuilder, name string, s QueueSettings) call {
	body, err := json.Marshal(s)
	if err != nil {
		return call{err: clientError(ErrInvalidRequest, err, "the queue's Match is not valid JSON")}
	}
	k := request(build(root, name, jsonType, bytes.NewReader(body))).naming(name)
	// A second rotation would drop the secret that the endpoint still has.
	if s.Push != nil && s.Push.RotateSecret != nil && *s.Push.RotateSecret {
		return k.with(onceOnly)
	}
	return k
}

type bodyRequestBuilder func(server, name, contentType string, body io.Reader) (*http.Request, error)

// Queue describes a queue, with its counts.
func (c *Client) Queue(ctx context.Context, name string) (*Queue, error) {
	return answer[Queue](ctx, c, request(api.NewGetQueueRequest(root, name)).naming(name))
}

// Queues lists all queues by name.
func (c *Client) Queues(ctx context.Context) ([]Queue, error) {
	type queueList struct {
		Queues  []Queue `json:"queues"`
		HasMore bool    `json:"has_more"`
	}
	all := []Queue{}
	var params api.ListQueuesParams
	for {
		page, err := answer[queueList](ctx, c, request(api.NewListQueuesRequest(root, &params)))
		if err != nil {
			return nil, err
		}
		all = append(all, page.Queues...)
		if !page.HasMore || len(page.Queues) == 0 {
			return all, nil
		}
		params.After = &all[len(all)-1].Name
	}
}

// DeleteQueue deletes a queue. Its topic and its dead letters stay.
func (c *Client) DeleteQueue(ctx context.Context, name string) error {
	return c.send(ctx, request(api.NewDeleteQueueRequest(root, name)).naming(name).with(onceOnly))
}

// Redrive gives a queue its dead letters again, and returns how many.
func (c *Client) Redrive(ctx context.Context, name string) (int64, error) {
	result, err := answer[api.RedriveResult](ctx, c, request(api.NewRedriveRequest(root, name)).naming(name).with(onceOnly))
	if err != nil {
		return 0, err
	}
	return result.Count, nil
}

// Job is a record that a queue has leased.
type Job struct {
	Record Record
	// Receipt names this delivery to Ack, Nack and Extend.
	Receipt string
	// Attempt counts from 1.
	Attempt int
}

// ReceiveOptions are those of [Client.Receive]. A zero field takes the server's default.
type ReceiveOptions struct {
	Limit int
	// Wait is how long to wait for a first record.
	Wait time.Duration
	// Lease replaces the queue's.
	Lease time.Duration
}

// Receive leases records. [Client.Work] does this for a function, with all that must follow.
func (c *Client) Receive(ctx context.Context, queue string, o ReceiveOptions) ([]Job, error) {
	type received struct {
		Records []jsontext.Value `json:"records"`
	}
	body := api.ReceiveRequest{Limit: optional(o.Limit), Wait: durationText(o.Wait), Lease: durationText(o.Lease)}
	k := request(api.NewReceiveRequest(root, queue, body)).naming(queue)
	k.wait = o.Wait
	result, err := answer[received](ctx, c, k)
	if err != nil {
		return nil, err
	}
	jobs := make([]Job, len(result.Records))
	for i, text := range result.Records {
		jobs[i], err = decodeJob(text)
		if err != nil {
			return nil, clientError(ErrInternal, err, "the answer holds something other than records; check the URL and any proxy")
		}
	}
	return jobs, nil
}

func decodeJob(text []byte) (Job, error) {
	var lease struct {
		Receipt string `json:"receipt"`
		Attempt int    `json:"attempt"`
	}
	if err := jsonv2.Unmarshal(text, &lease, lenient); err != nil {
		return Job{}, err
	}
	job := Job{Receipt: lease.Receipt, Attempt: lease.Attempt}
	err := job.Record.UnmarshalJSON(text)
	return job, err
}

// Ack says that records are done. It returns the receipts that changed nothing, since their records had gone to others.
func (c *Client) Ack(ctx context.Context, queue string, receipts ...string) (stale []string, err error) {
	return c.settle(ctx, request(api.NewAckRequest(root, queue, api.AckRequest{Receipts: receipts})).naming(queue))
}

// NackOptions are those of [Client.Nack].
type NackOptions struct {
	// Delay, if set, replaces the queue's backoff.
	Delay *time.Duration
	// Error says why, in the dead letter if it comes to that.
	Error string
	// Dead gives up now.
	Dead bool
}

// Nack says that an attempt failed. It returns stale receipts as Ack does.
func (c *Client) Nack(ctx context.Context, queue string, o NackOptions, receipts ...string) (stale []string, err error) {
	const maxErrorBytes = 1024 // The server keeps no more.
	body := api.NackRequest{Receipts: receipts, Error: optional(o.Error[:min(len(o.Error), maxErrorBytes)]), Dead: optional(o.Dead)}
	if o.Delay != nil {
		body.Delay = new(strconv.FormatInt(o.Delay.Milliseconds(), 10) + "ms")
	}
	return c.settle(ctx, request(api.NewNackRequest(root, queue, body)).naming(queue))
}

// Extend makes leases last for that long from now, or with 0 for the queue's lease. It returns stale receipts as Ack does.
func (c *Client) Extend(ctx context.Context, queue string, lease time.Duration, receipts ...string) (stale []string, err error) {
	body := api.ExtendRequest{Receipts: receipts, Lease: durationText(lease)}
	return c.settle(ctx, request(api.NewExtendRequest(root, queue, body)).naming(queue))
}

func (c *Client) settle(ctx context.Context, k call) (stale []string, err error) {
	result, err := answer[api.ReceiptResult](ctx, c, k)
	if err != nil {
		return nil, err
	}
	return result.Stale, nil
}
