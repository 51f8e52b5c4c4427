package server

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/brocklog/brock/broker"
	"github.com/brocklog/brock/server/api"
)

// GetTopicSkew says which partition is hot, and why.
func (s *Server) GetTopicSkew(c echo.Context, name api.TopicName, params api.GetTopicSkewParams) error {
	rq := requestOf(c)
	sample, err := integerIn("sample", params.Sample, broker.DefaultSkewSample, 1, broker.MaxSkewSample)
	if err != nil {
		return err
	}
	reader, err := rq.call.Reader(name)
	if err != nil {
		return err
	}
	report, err := reader.SkewReport(sample)
	if err != nil {
		return err
	}
	return rq.sendJSON(http.StatusOK, skewReportAnswer(report))
}

func skewReportAnswer(r broker.SkewReport) api.SkewReport {
	answer := api.SkewReport{
		MaxDepth: r.MaxDepth, AvgDepth: r.AvgDepth, Ratio: r.Ratio, Skewed: r.Skewed, HotPartition: r.HotPartition,
		DistinctKeys: r.DistinctKeys, KeylessShare: r.KeylessShare, Cause: string(r.Cause), Advice: r.Advice,
		Partitions: make([]api.PartitionLoad, len(r.Partitions)), HotKeys: make([]api.HotKey, len(r.HotKeys)),
	}
	for i, p := range r.Partitions {
		answer.Partitions[i] = api.PartitionLoad{Partition: p.Partition, Depth: p.Depth, RecordsPerSecond: p.RecordsPerSecond}
	}
	for i, k := range r.HotKeys {
		answer.HotKeys[i] = api.HotKey{Partition: k.Partition, Share: k.Share}
		if k.KeyBinary {
			answer.HotKeys[i].KeyBase64 = &k.Key
		} else {
			answer.HotKeys[i].Key = new(string(k.Key))
		}
	}
	return answer
}
