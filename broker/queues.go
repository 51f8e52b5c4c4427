package broker

import (
	"cmp"
	"strings"

	"github.com/brocklog/brock/internal/problem"
	"github.com/brocklog/brock/queues"
	"github.com/brocklog/brock/queues/rules"
)

const (
	// queueBytes is about the most memory that one queue's description takes.
	queueBytes = 4 << 10
	// queueChangeTries bounds how often a change starts again because another came between.
	queueChangeTries = 5
)

// Queues lists, describes and changes queues. A description needs queue on the name. A change also needs manage on
// the queue's topic, and produce and consume on its dead-letter topic. Making or changing one that pushes needs admin.
type Queues struct{ call *Call }

// Queues returns the call's way to queues.
func (c *Call) Queues() Queues { return Queues{c} }

// EditQueue changes the settings that a request gave. It may be called again, each time with a fresh copy.
type EditQueue func(*QueueSettings) error

func (qs Queues) client(name string) (queues.Client, error) {
	if err := qs.call.Require(name, ActionQueue); err != nil {
		return queues.Client{}, err
	}
	return qs.call.queueClient()
}

// List describes a page of the queues on which the principal has queue, and says whether more follow.
func (qs Queues) List(page Page) (states []QueueState, more bool, err error) {
	c := qs.call
	if err := c.requireToken(); err != nil {
		return nil, false, err
	}
	client, err := c.queueClient()
	if err != nil {
		return nil, false, err
	}
	names, err := client.Names(c.ctx())
	if err != nil {
		return nil, false, err
	}
	names, more = pageOf(names, page, func(name string) string { return name }, func(name string) bool { return c.may(name, ActionQueue) })
	if err := c.AnswerMemory.Grow(int64(len(names)) * queueBytes); err != nil {
		return nil, false, err
	}
	states, err = client.DescribeAll(c.ctx(), names)
	return states, more, err
}

// Describe describes one queue. Its Push holds secrets, which a listener must not show.
func (qs Queues) Describe(name string) (*QueueState, error) {
	client, err := qs.client(name)
	if err != nil {
		return nil, err
	}
	return client.Describe(qs.call.ctx(), name)
}

// Create creates a queue, or confirms that it exists and that edit changes nothing.
func (qs Queues) Create(name string, from Position, edit EditQueue) (state *QueueState, created bool, err error) {
	client, err := qs.client(name)
	if err != nil {
		return nil, false, err
	}
	_, err = client.Settings(qs.call.ctx(), name)
	if problem.Is(err, problem.QueueNotFound) {
		s, err := qs.edited(new(rules.DefaultSettings(name)), edit)
		if err != nil {
			return nil, false, err
		}
		err = client.Create(qs.call.ctx(), s, from)
		if err == nil {
			return qs.afterChange(client, s), true, nil
		}
		if !problem.Is(err, problem.QueueExists) {
			return nil, false, err
		}
		return qs.confirm(client, name, edit)
	}
	if err != nil {
		return nil, false, err
	}
	return qs.confirm(client, name, edit)
}

// confirm answers the creation of a queue that exists.
func (qs Queues) confirm(client queues.Client, name string, edit EditQueue) (state *QueueState, created bool, err error) {
	state, err = client.Describe(qs.call.ctx(), name)
	if err != nil {
		return nil, false, err
	}
	s, err := qs.edited(state.Settings, edit)
	if err != nil {
		return nil, false, err
	}
	fixed, changeable := s.Differences(state.Settings)
	if len(fixed)+len(changeable) > 0 {
		return nil, false, problem.New(problem.QueueExists, "queue %s exists with another %s; change or delete it, or choose another name",
			name, strings.Join(append(fixed, changeable...), ", "))
	}
	return state, false, nil
}

// Alter changes a queue's settings.
func (qs Queues) Alter(name string, edit EditQueue) (*QueueState, error) {
	for range queueChangeTries {
		client, old, err := qs.manage(name)
		if err != nil {
			return nil, err
		}
		s, err := qs.edited(old, edit)
		if err != nil {
			return nil, err
		}
		fixed, changeable := s.Differences(old)
		if len(fixed) > 0 {
			return nil, problem.Invalid("%s is fixed at creation; create another queue", fixed[0])
		}
		if len(changeable) > 0 {
			err = client.Alter(qs.call.ctx(), s)
		}
		if err == nil {
			return qs.afterChange(client, s), nil
		}
		if !problem.Is(err, problem.QueueExists) {
			return nil, err
		}
	}
	return nil, problem.New(problem.Overloaded, "other requests keep changing queue %s; try again", name)
}

// edited returns a changed copy of settings, if it is valid and the principal may make it.
func (qs Queues) edited(old *QueueSettings, edit EditQueue) (*QueueSettings, error) {
	if err := qs.requirePush(old); err != nil {
		return nil, err
	}
	s := new(*old)
	if err := edit(s); err != nil {
		return nil, err
	}
	return s, cmp.Or(s.Check(), qs.requireTopics(s), qs.requirePush(s))
}

// afterChange never fails, since the answer to a change may hold a secret that is shown only once.
func (qs Queues) afterChange(client queues.Client, s *QueueSettings) *QueueState {
	state, err := client.Describe(qs.call.ctx(), s.Name)
	if err != nil {
		return &QueueState{Settings: s, LastError: "the counts are not known: " + err.Error()}
	}
	state.Settings = s
	return state
}

// Delete deletes a queue, and leaves its topics.
func (qs Queues) Delete(name string) error {
	client, s, err := qs.manage(name)
	if err != nil {
		return err
	}
	return client.Delete(qs.call.ctx(), queues.Target{Name: name, ID: s.ID})
}

// Redrive gives a queue its dead letters, and counts them.
func (qs Queues) Redrive(name string) (int64, error) {
	client, s, err := qs.manage(name)
	if err != nil {
		return 0, err
	}
	return client.Redrive(qs.call.ctx(), queues.Target{Name: name, ID: s.ID})
}

// manage returns the settings of a queue that the principal may change.
func (qs Queues) manage(name string) (queues.Client, *QueueSettings, error) {
	client, err := qs.client(name)
	if err != nil {
		return client, nil, err
	}
	s, err := client.Settings(qs.call.ctx(), name)
	if err != nil {
		return client, nil, err
	}
	return client, s, qs.requireTopics(s)
}

func (qs Queues) requireTopics(s *QueueSettings) error {
	c := qs.call
	return cmp.Or(c.Require(s.Topic, ActionManage), c.Require(s.DeadLetterTopic, ActionProduce), c.Require(s.DeadLetterTopic, ActionConsume))
}

func (qs Queues) requirePush(s *QueueSettings) error {
	if len(s.Push) == 0 {
		return nil
	}
	return qs.call.Require(Everything, ActionAdmin)
}
