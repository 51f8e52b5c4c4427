package server

import (
	"encoding/base64"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/brocklog/brock/broker"
	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/internal/record"
	"github.com/brocklog/brock/internal/recordjson"
	"github.com/brocklog/brock/server/api"
)

// GetRecord reads the record at an offset.
func (s *Server) GetRecord(c echo.Context, topic api.TopicName, index api.Partition, offset api.Offset, params api.GetRecordParams) error {
	rq := requestOf(c)
	base64, err := parseEncoding((*string)(params.Encoding))
	if err != nil {
		return err
	}
	found, err := rq.recordAt(topic, index, offset)
	if err != nil {
		return err
	}
	return rq.sendLines(found, base64, typeJSON)
}

// GetRecordValue reads the value at an offset, with no envelope.
func (s *Server) GetRecordValue(c echo.Context, topic api.TopicName, index api.Partition, offset api.Offset) error {
	rq := requestOf(c)
	found, err := rq.recordAt(topic, index, offset)
	if err != nil {
		return err
	}
	return eachRecord(found, false, func(_ *recordjson.Encoder, r *record.Record) error {
		if r.Kind == record.Tombstone {
			return problem.New(problem.RecordNotFound, "offset %d of %s/%d is a tombstone, which has no value", offset, topic, index)
		}
		// A value can be a script or an image, which another site must not be able to embed.
		rq.Response().Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		if recordjson.IsJSON(r) {
			return rq.send(http.StatusOK, typeJSON, r.Value)
		}
		return rq.send(http.StatusOK, typeBytes, r.Value)
	})
}

// GetLatestRecord reads a key's newest record in a compacted topic.
func (s *Server) GetLatestRecord(c echo.Context, topic api.TopicName, params api.GetLatestRecordParams) error {
	rq := requestOf(c)
	base64, err := parseEncoding((*string)(params.Encoding))
	if err != nil {
		return err
	}
	key, err := requiredKey(params.Key, params.KeyBase64)
	if err != nil {
		return err
	}
	reader, err := rq.call.Reader(topic)
	if err != nil {
		return err
	}
	found, err := reader.Latest(key)
	if err != nil {
		return err
	}
	return rq.sendLines([]broker.Slice{found}, base64, typeJSON)
}

// requiredKey reads the query parameters key and key_base64, of which exactly one must be given.
func requiredKey(plain, encoded *string) ([]byte, error) {
	if (plain == nil) == (encoded == nil) {
		return nil, problem.Invalid("give one of the query parameters key and key_base64")
	}
	if plain != nil {
		return append([]byte{}, *plain...), nil
	}
	// A query string turns an unescaped + into a space.
	text := strings.TrimRight(strings.ReplaceAll(*encoded, " ", "+"), "=")
	key, err := base64.RawStdEncoding.DecodeString(text)
	if err != nil {
		return nil, problem.Invalid("key_base64 is not standard base64 (%v)", err)
	}
	return key, nil
}

func (rq *request) recordAt(topic string, index int, offset int64) ([]broker.Slice, error) {
	if err := notNegative("offset", &offset); err != nil {
		return nil, err
	}
	reader, err := rq.call.Reader(topic)
	if err != nil {
		return nil, err
	}
	found, err := reader.Record(index, record.Offset(offset))
	return []broker.Slice{found}, err
}
