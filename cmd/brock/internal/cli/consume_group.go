package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	brock "github.com/brocklog/brock/clients/go"
)

// asGroup reads as a member. A page is committed only after it is written, so a record may be written twice but is never missed.
func (d *download) asGroup() error {
	consumer := d.client.Consumer(d.opts.group, brock.ConsumerOptions{
		Topics: []string{d.topic}, Member: cmp.Or(d.opts.member, "cli-"+rand.Text()[:8]), From: d.opts.from, Clock: d.opts.find.Clock,
		Limit: d.pageLimit(), Wait: cmp.Or(d.nextWait(), -1), ManualCommit: true,
		OnLost: func(loss brock.Loss) {
			if loss.Uncommitted > 0 {
				d.run.status.say("warning: %s may be written again: %v", counted(loss.Uncommitted, "record"), loss.Cause)
			}
		},
		OnSkipped: func(s brock.SkippedRange) {
			d.run.status.say("warning: retention removed offsets %d to %d of %s/%d before the group read them", s.FromOffset, s.ToOffset-1, s.Topic, s.Partition)
		},
	})
	// An interrupt must not keep what was written from being committed, nor the member from leaving.
	ctx, cancel := d.run.lingering()
	defer cancel()
	err := d.pollAll(ctx, consumer)

	ctx, stop := context.WithTimeout(ctx, windDown)
	defer stop()
	if closeErr := consumer.Close(ctx); closeErr != nil && err == nil {
		d.run.status.say("warning: member %s could not leave, and keeps its partitions until its session ends: %v", consumer.Member(), closeErr)
	}
	return err
}

func (d *download) pollAll(ctx context.Context, consumer *brock.Consumer) error {
	var stall stall
	for d.left > 0 {
		poll, err := consumer.Poll(d.run.ctx)
		if err != nil {
			if err = d.outlast(err); err != nil {
				return err
			}
			continue
		}
		written, err := d.write(poll.Records)
		if err != nil {
			return err
		}
		if err := d.commit(ctx, consumer, poll, written); err != nil {
			return err
		}
		if len(poll.Records) > 0 || d.opts.follow {
			stall.end()
			continue
		}
		why, err := d.unfinished(consumer.Member())
		if err != nil || why == "" {
			return err
		}
		if err := stall.wait(d, why); err != nil {
			return err
		}
	}
	return nil
}

func (d *download) commit(ctx context.Context, consumer *brock.Consumer, poll *brock.PollResult, written []brock.Record) error {
	err := d.out.sync()
	switch {
	case err != nil:
		return err
	case len(written) == len(poll.Records):
		err = consumer.Commit(ctx)
	default:
		_, err = d.client.Commit(ctx, d.opts.group, brock.CommitRequest{Cursor: &poll.Cursor, Offsets: offsetsAfter(written)})
	}
	switch lostPlace := errors.Is(err, brock.ErrFenced) || errors.Is(err, brock.ErrMemberExpired); {
	case err == nil, lostPlace && len(written) == 0:
		return nil
	case lostPlace && d.left > 0:
		d.run.status.say("warning: %s may be written again: %v", counted(len(written), "record"), err)
		return nil
	case d.left > 0 && d.outlast(err) == nil:
		return nil // The next commit covers this page too.
	}
	return fmt.Errorf("the last %s may not be committed, and may be written again: %w", counted(len(written), "record"), err)
}

func offsetsAfter(records []brock.Record) (offsets []brock.CommittedOffset) {
	for _, r := range records {
		if i := indexOfPartition(offsets, r.Partition); i >= 0 {
			offsets[i].Offset = r.Offset + 1
		} else {
			offsets = append(offsets, brock.CommittedOffset{Topic: r.Topic, Partition: r.Partition, Offset: r.Offset + 1})
		}
	}
	return offsets
}

// unfinished says why an empty poll does not mean that the member has caught up, or returns "" if it has.
func (d *download) unfinished(member string) (why string, err error) {
	g, err := d.client.Group(d.run.ctx, d.opts.group)
	if err != nil {
		return "", err
	}
	var others int64
	for _, p := range g.Partitions {
		switch {
		case p.Topic != d.topic || p.Lag == 0:
		case p.Member == nil || *p.Member == member:
			return fmt.Sprintf("partition %d has records that the group has not been given", p.Partition), nil
		default:
			others += p.Lag
		}
	}
	if others > 0 && g.State == "rebalancing" {
		return "other members of the group have yet to hand over partitions", nil
	} else if others > 0 {
		d.run.status.say("other members of the group have %s left to read", counted(others, "record"))
	}
	return "", nil
}
