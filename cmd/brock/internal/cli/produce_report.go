package cli

import (
	"fmt"

	brock "github.com/brocklog/brock/clients/go"
)

// uploadResult says what became of the input: after Skipped records, Count are stored, then Unknown may be, and the rest are not.
type uploadResult struct {
	Topic string `json:"topic"`
	Count int64  `json:"count"`
	// Duplicates counts those of the Count that --idempotency-field found to be stored already.
	Duplicates int64                 `json:"duplicates,omitempty"`
	FirstLine  int                   `json:"first_line,omitempty"`
	LastLine   int                   `json:"last_line,omitempty"`
	Partitions []brock.IngestedRange `json:"partitions"`
	Unknown    *lineSpan             `json:"unknown,omitempty"`
	aboutInput
	DryRun bool   `json:"dry_run"`
	Error  string `json:"error,omitempty"`
}

type lineSpan struct {
	Count     int `json:"count"`
	FirstLine int `json:"first_line"`
	LastLine  int `json:"last_line"`
}

func lines(first, last int) string {
	if first == last {
		return fmt.Sprintf("line %d", first)
	}
	return fmt.Sprintf("lines %d to %d", first, last)
}

// report writes the result, and returns the error that ended the upload.
func (u uploadResult) report(r *run, failure error) error {
	r.status.hideBar()
	r.status.warn(u.Warnings)
	if failure != nil {
		u.Error = failure.Error()
	}
	err := r.report(u, func(p *page) { u.describe(p, failure != nil) })
	if failure != nil {
		return failure
	}
	return err
}

func (u uploadResult) describe(p *page, failed bool) {
	records := counted(u.Count, "record")
	switch {
	case u.DryRun && failed:
		p.line("Checked %s before the failure. Nothing was stored.", records)
	case u.DryRun:
		p.line("Checked %s for %s (read as %s). Nothing was stored.", records, u.Topic, u.Format)
	case !failed:
		p.line("Stored %s in %s (read as %s).", records, u.Topic, u.Format)
	case u.Count > 0:
		p.line("Stored %s in %s, from %s.", records, u.Topic, lines(u.FirstLine, u.LastLine))
	case u.Unknown == nil:
		p.line("Nothing was stored.")
	}
	if u.Duplicates > 0 {
		p.line("Of those, %s had been stored before, and got no second copy.", counted(u.Duplicates, "record"))
	}
	switch done := u.Skipped + u.Count; {
	case !failed || u.DryRun:
	case u.Unknown != nil:
		p.line("Any of the %s from %s may be stored, and nothing after that is.",
			counted(u.Unknown.Count, "record"), lines(u.Unknown.FirstLine, u.Unknown.LastLine))
		p.line("To go on, give the same input with --skip-records %d, which may store those twice.", done)
	case u.Count > 0:
		p.line("Nothing after that was stored. To go on, give the same input with --skip-records %d.", done)
	}
}
