package scenario

import (
	"fmt"
	"strings"

	"github.com/brocklog/brock/loadtest/internal/load"
	"github.com/brocklog/brock/loadtest/internal/report"
)

// orderSchema checks every member of load.Value.
const orderSchema = `{"type":"object","additionalProperties":false,"required":["order","customer","at","status","total","currency"],
"properties":{"order":{"type":"string","pattern":"^[0-9a-f]{12}$"},"customer":{"type":"string","format":"email","maxLength":254},
"at":{"type":"string","format":"date-time"},"status":{"enum":["placed","paid","shipped"]},"total":{"$ref":"#/$defs/amount"},
"currency":{"enum":["EUR","GBP","USD"]},"sku":{"type":"string","minLength":1},"payment":{"type":["string","null"]}},
"$defs":{"amount":{"type":"number","minimum":0}}}`

func schema(r *run) {
	const plain, checked = "Brock, no schema", "Brock, a schema of 8 members with a pattern, bounds and a `$ref`"
	r.contest(brockProducers(plain, batchProducers, batchRecords), contender{checked, func(r *run) rig {
		n := r.brock()
		n.create("orders", 1, `"schema":`+orderSchema)
		_, err := n.dial().Do(load.Request("POST", recordsPath("orders"), []byte(`{"value":{}}`)))
		if err == nil || !strings.Contains(err.Error(), "schema_violation") {
			check(fmt.Errorf("the schema let an empty order through (%w)", err))
		}
		return auditedRig([]node{n}, "orders", batchProducers, batchRecords)
	}})
	r.compare("With a schema against without", checked, report.AtLeast, 0.4, plain)
}
