package report

import (
	"fmt"
	"strings"
)

// Row picks the figures of one line of the table, by their scenario and labels.
type Row struct {
	Title    string
	Scenario string
	Brock    string
	// Redis and NATS name a peer's set-ups, of which the table shows the best.
	Redis, NATS []string
	// Headline rows are in the README too.
	Headline bool
}

// table leaves out the rows whose scenario has not been run. A label that a scenario did not report is an error.
func (r Results) table(rows []Row) (string, error) {
	var b strings.Builder
	b.WriteString("| | Brock | Redis Streams | NATS JetStream |\n|---|--:|--:|--:|\n")
	for _, row := range rows {
		s := r[row.Scenario]
		if s == nil {
			continue
		}
		line, err := s.line(row)
		if err != nil {
			return "", fmt.Errorf("%w: run it again with -only %s, or correct the row %q", err, row.Scenario, row.Title)
		}
		b.WriteString(line)
	}
	return b.String(), nil
}

func (s *Scenario) line(row Row) (string, error) {
	brock, err := s.reported(row.Brock)
	if err != nil {
		return "", err
	}
	redis, err := s.peerCell(brock, row.Redis)
	if err != nil {
		return "", err
	}
	nats, err := s.peerCell(brock, row.NATS)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("| %s | %s | %s | %s |\n", row.Title, quantity(brock.Median(), brock.Unit), redis, nats), nil
}

// peerCell gives the best of a peer's figures, and Brock's lead over it.
func (s *Scenario) peerCell(brock *Figure, labels []string) (string, error) {
	var best *Figure
	for _, label := range labels {
		peer, err := s.reported(label)
		if err != nil {
			return "", err
		}
		if best == nil || lead(peer, best) > 1 {
			best = peer
		}
	}
	if best == nil {
		return "", nil
	}
	return fmt.Sprintf("%s (%s×)", number(best.Median()), number(lead(brock, best))), nil
}

func (s *Scenario) reported(label string) (*Figure, error) {
	f := s.Figure(label)
	if f == nil {
		return nil, fmt.Errorf("the scenario's results have no figure %q", label)
	}
	return f, nil
}

// lead is above 1 if a is better than b: a higher rate, or less of anything else.
func lead(a, b *Figure) float64 {
	if strings.HasSuffix(a.Unit, "/s") {
		return a.Median() / b.Median()
	}
	return b.Median() / a.Median()
}
