// Package filesink writes a topic to Parquet or NDJSON files, with each record in exactly one.
//
// Records gather in a spool on the local disk. When that is large or old enough it is cut, in three steps:
//
//  1. The cut is stored in Brock (package checkpoint): its offsets, its format and a name for its files.
//  2. Each date's records are written to one file, which appears whole or not at all.
//  3. The cut is marked as done.
//
// A session that finds a cut unfinished reads those offsets again, and writes the files that are missing. A copy that
// has been replaced can store no further cut, and if it finishes one, it writes the same records under the same names.
// The destination is never listed, so finished files can be moved or removed.
package filesink

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	brock "github.com/brocklog/brock/clients/go"
	"github.com/brocklog/brock/connect"
	"github.com/brocklog/brock/connect/internal/checkpoint"
	"github.com/brocklog/brock/connect/internal/feed"
)

const (
	positionKey = "position"
	stateFormat = 1
	longestWait = 20 * time.Second
)

// Config says what to read, and where to put it.
type Config struct {
	Topic  string
	To     Destination
	Format Format
	// A cut is made once its records take MaxBytes as NDJSON, or the first of them was read MaxAge ago.
	MaxBytes int64
	MaxAge   time.Duration
	// SkipExpired goes on past records that retention removed before the sink read them.
	SkipExpired bool
}

// position is how far a sink has got.
type position struct {
	Format int `json:"format"`
	// Done is the place up to which every record is in a file.
	Done feed.Place `json:"done"`
	// Cut, unless nil, is the records from there on whose files may or may not exist.
	Cut *cut `json:"cut,omitempty"`
}

type cut struct {
	Name   string     `json:"name"`
	Format Format     `json:"format"`
	To     string     `json:"to"`
	End    feed.Place `json:"end"`
}

// session is one attempt to work, from the stored position on.
type session struct {
	Config
	job    *connect.Job
	log    *checkpoint.Log
	stored position
	spool  *spool
}

// Run runs a sink until ctx ends, or with job.Once until it has caught up.
func Run(ctx context.Context, job *connect.Job, config Config) error {
	err := job.Run(ctx, func(ctx context.Context) error {
		s := &session{Config: config, job: job}
		return s.run(ctx)
	})
	if errors.Is(err, brock.ErrMemberReplaced) {
		return fmt.Errorf("a newer copy of sink %s has taken over: %w", job.Name, err)
	}
	return err
}

func (s *session) run(ctx context.Context) (err error) {
	// A mistaken command must fail before it displaces a copy that works.
	if _, err := s.job.Client.Topic(ctx, s.Topic); err != nil {
		return err
	}
	if err := s.To.check(ctx); err != nil {
		return err
	}
	if err := s.loadPosition(ctx); err != nil {
		return err
	}
	if err := s.To.removeLeftovers(s.job.Name); err != nil {
		return err
	}
	if s.spool, err = newSpool(s.To.scratchDir(), s.job.Name); err != nil {
		return err
	}
	defer s.spool.close()
	if s.stored.Cut != nil {
		if err := s.finishEarlierCut(ctx); err != nil {
			return err
		}
	}
	s.job.Note("writing topic %s to %s", s.Topic, s.To)
	return s.follow(ctx)
}

func (s *session) loadPosition(ctx context.Context) (err error) {
	if s.log, err = checkpoint.Open(ctx, s.job.Client, s.job.Name+".sink-state"); err != nil {
		return err
	}
	if err := s.readPosition(ctx); err != nil {
		return err
	}
	if err := s.log.Claim(ctx); err != nil {
		return err
	}
	return s.readPosition(ctx)
}

func (s *session) readPosition(ctx context.Context) error {
	s.stored = position{Format: stateFormat}
	found, err := s.log.Read(ctx, positionKey, &s.stored)
	switch {
	case err != nil || !found:
		return err
	case s.stored.Format != stateFormat:
		return fmt.Errorf("the position of sink %s was written by a newer release of brock; use that one", s.job.Name)
	case s.stored.Done.Topic != s.Topic:
		return fmt.Errorf("sink %s reads topic %s; give another name to a sink of %s", s.job.Name, s.stored.Done.Topic, s.Topic)
	case s.stored.Cut != nil && s.stored.Cut.To != s.To.String():
		return fmt.Errorf("sink %s has unfinished files in %s; run it once with that --to", s.job.Name, s.stored.Cut.To)
	}
	return nil
}

func (s *session) store(ctx context.Context, done feed.Place, next *cut) error {
	s.stored.Done = done
	s.stored.Cut = next
	return s.log.Write(ctx, nil, checkpoint.Entry{Key: positionKey, Value: s.stored})
}

func (s *session) openFeed(ctx context.Context) (*feed.Feed, error) {
	return feed.Open(ctx, s.job, s.Topic, s.stored.Done, feed.Options{SkipExpired: s.SkipExpired})
}

func (s *session) follow(ctx context.Context) error {
	records, err := s.openFeed(ctx)
	if err != nil {
		return err
	}
	if s.stored.Done.TopicID == "" {
		if err := s.store(ctx, records.Place(), nil); err != nil {
			return err
		}
	}
	for !records.Done() {
		wait := longestWait
		if s.spool.records > 0 {
			wait = min(wait, s.MaxAge-time.Since(s.spool.since))
		}
		if wait <= 0 {
			err = s.cut(ctx, records.Place())
		} else {
			err = s.gather(ctx, records, wait)
		}
		if err != nil {
			return err
		}
	}
	return s.cut(ctx, records.Place())
}

// gather spools the next records, and cuts before any that would take the spool past MaxBytes.
func (s *session) gather(ctx context.Context, records *feed.Feed, wait time.Duration) error {
	read, err := records.Read(ctx, wait)
	if err != nil {
		return err
	}
	for i := range read {
		line := s.spool.encode(&read[i])
		if s.spool.records > 0 && s.spool.bytes+int64(len(line)) > s.MaxBytes {
			if err := s.cut(ctx, records.PlaceBefore(read[i:])); err != nil {
				return err
			}
		}
		if err := s.spool.add(&read[i], line); err != nil {
			return err
		}
	}
	s.job.Advance(0)
	return s.log.Renew(ctx)
}

// cut turns the spool, which holds the records up to end, into files.
func (s *session) cut(ctx context.Context, end feed.Place) error {
	if s.spool.records == 0 {
		return s.store(ctx, end, nil)
	}
	// The random part keeps a sink whose position was deleted from taking the names of older files.
	name := fmt.Sprintf("%s-%s-%s", s.job.Name, time.Now().UTC().Format("20060102T150405.000Z"), strings.ToLower(rand.Text()[:8]))
	if err := s.store(ctx, s.stored.Done, &cut{Name: name, Format: s.Format, To: s.To.String(), End: end}); err != nil {
		return err
	}
	return s.writeFiles(ctx, false)
}

func (s *session) finishEarlierCut(ctx context.Context) error {
	records, err := s.openFeed(ctx)
	if err != nil {
		return err
	}
	records.StopAt(s.stored.Cut.End)
	for !records.Done() {
		read, err := records.Read(ctx, 0)
		if err != nil {
			return err
		}
		for i := range read {
			if err := s.spool.add(&read[i], s.spool.encode(&read[i])); err != nil {
				return err
			}
		}
	}
	return s.writeFiles(ctx, true)
}

// writeFiles writes the stored cut from the spool, and marks it as done. A file that exists from
// an earlier try is kept, since compaction may have removed some of its records from the topic.
func (s *session) writeFiles(ctx context.Context, again bool) error {
	c := s.stored.Cut
	for _, date := range s.spool.dates() {
		path := fmt.Sprintf("date=%s/%s.%s", date, c.Name, c.Format)
		if err := s.writeFile(ctx, path, date, again); err != nil {
			return fmt.Errorf("write %s to %s: %w", path, s.To, err)
		}
		if err := s.log.Renew(ctx); err != nil {
			return err
		}
	}
	if err := s.store(ctx, c.End, nil); err != nil {
		return err
	}
	s.job.Advance(s.spool.records)
	return s.spool.reset()
}

func (s *session) writeFile(ctx context.Context, path, date string, again bool) error {
	if again {
		exists, err := s.To.exists(ctx, path)
		if err != nil || exists {
			return err
		}
	}
	lines, err := s.spool.linesOf(date)
	if err != nil {
		return err
	}
	return s.To.put(ctx, s.job.Name, path, s.stored.Cut.Format.writer(lines))
}
