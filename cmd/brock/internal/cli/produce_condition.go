package cli

import (
	"context"
	"errors"
)

func parseKeyOffset(text string) (int64, error) {
	if text == "-1" {
		return -1, nil
	}
	return parseCount[int64](text)
}

// storeAtOnce sends the whole input as one request, so that its condition holds for all of it or for none.
func (u *upload) storeAtOnce(ctx context.Context, q *queue) error {
	var whole batch
	for {
		b, err := q.take(new(batch))
		if err != nil {
			return err
		}
		if b == nil {
			break
		}
		whole.records = append(whole.records, b.records...)
		whole.origins = append(whole.origins, b.origins...)
		whole.bytes += b.bytes
		if whole.bytes > maxBatchBytes {
			return withStatus(exitBadData, errors.New("with --expected-key-offset the input is one request, of up to 16 MiB; split it"))
		}
	}
	if len(whole.records) == 0 {
		return nil
	}
	if err := u.store(ctx, &whole); err != nil {
		return u.explainFailure(err, &whole)
	}
	u.count(&whole)
	return nil
}
