package server

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
)

const totalSchema = `{"schema":{"type":"object","required":["total"],"properties":{"total":{"type":"number","minimum":0.10}}}}`

func TestSchema(t *testing.T) {
	holdRules(t, map[string]rule{"ways in": schemaGuardsEveryWayIn, "setting": schemaSetting, "hooks": schemaAndHooks, "letters": schemaRefusesLetter})
}

func schemaGuardsEveryWayIn(_ *testing.T, s *site, topic string) {
	s.put(topic, totalSchema).is(http.StatusCreated)
	const good, bad = `{"total":1}`, `{"total":"1"}`
	records := `"records":[{"value":` + good + `},{"value":` + bad + `}]`
	for place, answer := range map[string]reply{
		"records[1] ":            s.post(topic+"/records", "{"+records+"}"),
		"records[0] ":            s.post(inPartition(topic, 0), `{"value":`+bad+`}`),
		"line 3 ":                s.post(topic+"/records", `{"value":`+good+"}\n\n"+`{"value":`+bad+"}", "Content-Type", "application/x-ndjson"),
		"line 2 ":                s.post(topic+"/ingest?format=ndjson", good+"\n"+bad),
		"line 1 ":                s.post(topic+"/ingest?format=raw", bad),
		"produce[0].records[1] ": s.post("/v1/transactions", `{"produce":[{"topic":"ways-in",`+records+`}]}`),
	} {
		answer.fails(http.StatusUnprocessableEntity, "schema_violation", place+`does not meet the schema of topic ways-in: at "/total": got string, want number`)
	}
	s.post(topic+"/records", `{"value_base64":"/w=="}`).fails(http.StatusUnprocessableEntity, "schema_violation", "not JSON")
	s.holdsRecords(topic, 0)
	s.produce(topic+"/records", `{"records":[{"value":`+good+`},{"key":"k","tombstone":true}]}`)
}

func schemaSetting(t *testing.T, s *site, topic string) {
	s.put(topic, `{"schema":{"type":"text"}}`).invalid(`schema: at "/type"`)
	s.put(topic, "").is(http.StatusCreated)
	s.produce(topic+"/records", `{"value":1}`)
	s.patch(topic, totalSchema).is(http.StatusOK, strings.Trim(totalSchema, "{}"))
	s.put(topic, strings.Replace(totalSchema, `"type":"object","required":["total"]`, `"required": ["t\u006ftal"], "type": "object"`, 1)).is(http.StatusOK)
	s.put(topic, `{"schema":{}}`).fails(http.StatusConflict, "topic_exists", "schema")
	s.patch(topic, `{"schema":null,"retention_time":"1d"}`).is(http.StatusOK, `"schema"`)
	s.post(topic+"/records", `{"value":1}`).is(http.StatusUnprocessableEntity)
	expect(t, "has a schema", strings.Contains(s.patch(topic, `{"schema":{}}`).is(http.StatusOK).body, "schema"), false)
	s.produce(topic+"/records", `{"value":1}`)
	s.holdsRecords(topic, 2)
}

func schemaAndHooks(_ *testing.T, s *site, topic string) {
	const hook = `{"topic":"hooks","sender":"github","secret":"s"}`
	s.put(topic, totalSchema).is(http.StatusCreated)
	s.put("/v1/hooks/h", hook).invalid("has a schema")
	s.patch(topic, `{"schema":{}}`).is(http.StatusOK)
	s.put("/v1/hooks/h", hook).is(http.StatusCreated)
	s.patch(topic, totalSchema).invalid("hook h")
	s.remove(topic).is(http.StatusNoContent)
	s.put(topic, totalSchema).invalid("hook h")
}

func schemaRefusesLetter(t *testing.T, s *site, topic string) {
	s.put(topic, totalSchema).is(http.StatusCreated)
	q := s.newQueue("jobs", "", fmt.Sprintf(`,"dead_letter_topic":%q`, strings.TrimPrefix(topic, "/v1/topics/")))
	q.add(`{"value":7}`)
	q.tell("nack", q.take("7#1")[0], `,"dead":true`, false)
	eventually(t, "the refusal shows", func() bool { return strings.Contains(s.get(q.path).body, "does not meet the schema") })
	s.holdsRecords(topic, 0)
	s.patch(topic, `{"schema":{}}`).is(http.StatusOK)
	s.get(topic+"/records?wait=50s").is(http.StatusOK, `"value":7`)
}
