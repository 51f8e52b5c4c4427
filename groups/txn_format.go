package groups

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/brocklog/brock/cluster/meta"
	"github.com/brocklog/brock/groups/txn"
)

// This file is the stored layout of Kafka's transactions, which are part of format 2.

func (e *initProducer) code(c *codec) {
	c.uint(&e.cluster)
	text(c, &e.ID)
	natural(c, &e.Timeout)
	codeProducer(c, &e.Current)
	natural(c, &e.UnusedID)
}

func (e *asHolder) code(c *codec) {
	c.uint(&e.cluster)
	text(c, &e.id)
	codeProducer(c, &e.producer)
}

func (e *addParticipants) code(c *codec) {
	e.asHolder.code(c)
	list(c, &e.participants, codeParticipant)
}

func (e *endTransaction) code(c *codec) {
	e.asHolder.code(c)
	c.uint(&e.began)
	natural(c, &e.verb)
	c.require(e.verb == txn.Commit || e.verb == txn.Abort)
}

func (e *fenceProducer) code(c *codec) {
	text(c, &e.id)
	c.uint(&e.began)
}

func (e *finishEnding) code(c *codec) { c.uint(&e.index) }

func (e *dropStray) code(c *codec) { codeTransaction(c, &e.Transaction) }

func (e *takeStep) code(c *codec) {
	c.uint(&e.cluster)
	codeStep(c, &e.step)
}

func (e *stageOffsets) code(c *codec) {
	text(c, &e.id)
	codeProducer(c, &e.producer)
	text(c, &e.group)
	c.signed(&e.generation)
	list(c, &e.positions, codePosition)
}

func codeProducer(c *codec, p *txn.Producer) {
	c.signed(&p.ID)
	epoch := int64(p.Epoch)
	c.signed(&epoch)
	c.require(epoch >= math.MinInt16 && epoch <= math.MaxInt16)
	if c.reading {
		p.Epoch = int16(epoch)
	}
}

func codeParticipant(c *codec, p *txn.Participant) {
	text(c, &p.Group)
	if p.Group == "" {
		text(c, &p.Topic)
		natural(c, &p.Partition)
	}
}

func codeTransaction(c *codec, t *txn.Transaction) {
	text(c, &t.ID)
	codeProducer(c, &t.Producer)
	c.uint(&t.Began)
	c.signed(&t.BeganMs)
}

func codeStep(c *codec, step *txn.Step) {
	codeTransaction(c, &step.Transaction)
	c.uint(&step.Index)
	natural(c, &step.Verb)
	c.require(step.Verb >= txn.Open && step.Verb <= txn.AbortAndFence)
	list(c, &step.Participants, codeParticipant)
}

func codeHolder(c *codec, h *txn.Holder) {
	text(c, &h.ID)
	codeProducer(c, &h.Producer)
	codeProducer(c, &h.Previous)
	c.uint(&h.Cluster)
	natural(c, &h.Timeout)
	c.signed(&h.UsedMs)
	natural(c, &h.Outcome)
	c.require(h.Outcome <= txn.AbortAndFence)
	list(c, &h.Opens, pointee(codeStep))
}

func codeStaged(c *codec, o *stagedOffsets) {
	codeTransaction(c, &o.Transaction)
	list(c, &o.groups, pointee(func(c *codec, g *stagedGroup) {
		text(c, &g.name)
		list(c, &g.positions, codePosition)
	}))
}

func (t *kafkaTransactions) isEmpty() bool {
	return t.ids.IsEmpty() && len(t.staged) == 0 && t.taken == takenSteps{}
}

func (t *kafkaTransactions) code(c *codec) {
	c.uint(&t.taken.cluster)
	for slot := range meta.GroupLogs {
		c.uint(&t.taken.bySlot[slot])
	}
	holders := t.ids.Holders()
	list(c, &holders, pointee(codeHolder))
	endings := t.ids.Endings()
	list(c, &endings, pointee(codeStep))
	staged := slices.SortedFunc(maps.Values(t.staged), func(a, b *stagedOffsets) int { return cmp.Compare(a.Producer.ID, b.Producer.ID) })
	list(c, &staged, pointee(codeStaged))
	if !c.reading || c.failed() {
		return
	}
	t.ids = txn.New(holders, endings)
	for _, o := range staged {
		t.staged[o.Producer.ID] = o
		t.stagedBytes += o.bytes()
	}
}
