package scenario

import (
	"github.com/brocklog/brock/loadtest/internal/load"
	"github.com/brocklog/brock/loadtest/internal/report"
)

// batchKinds is batch where it costs more: with values that do not compress, and as a server on a network is set up.
func batchKinds(r *run) {
	const (
		usual, secure       = "Brock", "Brock, TLS and a token"
		random, redisRandom = "Brock, incompressible values", redisSynced + ", incompressible values"
	)
	r.contest(
		brockProducers(usual, batchProducers, batchRecords),
		contender{random, func(r *run) rig {
			n := r.brock()
			n.create("orders", 1)
			return auditedRigOf([]node{n}, "orders", batchProducers, batchRecords, func() []byte {
				return load.Request("POST", recordsPath("orders"), bodyOf(batchRecords, keyless, load.RandomValue))
			})
		}},
		contender{redisRandom, func(r *run) rig {
			return r.redis("always").produceRigOf("orders", batchProducers, batchRecords, load.RandomValue)
		}},
		contender{secure, secureRig},
	)
	r.compare("Incompressible values, against Redis with syncs", random, report.AtLeast, 2.5, redisRandom)
}

// secureRig's producers have a token that may only produce.
func secureRig(r *run) rig {
	n := node{must(r.bed.SecureBrock(r.ctx, r.Brock)), r}
	n.create("orders", 1)
	var token struct{ Token string }
	n.call("POST", "/v1/tokens", `{"name":"shop","grants":[{"action":"produce","resource":"orders"}]}`, &token)
	return auditedRigOf([]node{n}, "orders", batchProducers, batchRecords, func() []byte {
		return load.Request("POST", recordsPath("orders"), recordsBody(batchRecords, keyless), bearer(token.Token))
	})
}

func bearer(token string) string { return "Authorization: Bearer " + token }
