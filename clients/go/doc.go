// Package brock is the Go client of Brock, a durable event log behind HTTP.
//
// A [Client] has a method for each route of the API, and makes three helpers:
//
//   - [Producer] batches records, keeps their order, and retries without duplicates.
//   - [Consumer] reads as a member of a group: it commits, heartbeats, rejoins and leaves.
//     [Consumer.Transform] turns records into other records exactly once.
//   - [Follower] reads a whole topic with no group, and resumes from a cursor.
//
// In the models, a pointer field is optional: set one with new(6) or new("7d").
//
// A failed request returns an [*Error]. Test for its code with [errors.Is],
// as in errors.Is(err, brock.ErrTopicNotFound).
package brock
