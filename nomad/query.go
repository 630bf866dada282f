package nomad

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/drover-sched/drover/internal/chance"
	"github.com/drover-sched/drover/internal/filter"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/internal/uuid"
	"github.com/drover-sched/drover/nomad/state"
)

// queried is a pointer to a reply that embeds op.QueryMeta.
type queried[Reply any] interface {
	*Reply
	op.Queried
}

// handleRead makes answer the handler of a read, and makes the read a blocking
// query: answer runs again whenever something that it looked at has changed,
// until the reply's index passes the caller's or the wait is over.
//
// The index is that of the tables that answer read, unless it sets a finer one.
// A restored snapshot counts as a change to everything, so that no index falls.
func handleRead[Req op.Query, Reply any, P queried[Reply]](
	s *Server, o op.Op[Req, Reply], answer func(context.Context, *state.Reader, Req) (*Reply, error),
) {
	op.Handle(&s.handlers, o, func(ctx context.Context, req Req) (*Reply, error) {
		return blockingRead[Req, Reply, P](ctx, s, o, req, answer)
	})
}

// blockingRead is one call of a handler that handleRead makes.
func blockingRead[Req op.Query, Reply any, P queried[Reply]](
	ctx context.Context, s *Server, o op.Op[Req, Reply], req Req, answer func(context.Context, *state.Reader, Req) (*Reply, error),
) (*Reply, error) {
	q := req.Options()
	waiting, cancel := whileWaiting(ctx, q)
	defer cancel()
	for now := s.store.Watch(); ; {
		reply, err := answer(ctx, now, req)
		if err != nil {
			return nil, err
		}
		meta := P(reply).Queried()
		meta.Index = max(cmp.Or(meta.Index, now.IndexOfReads()), now.RestoreIndex())
		if meta.Index > q.MinQueryIndex || q.Wait() == 0 || now.Wait(waiting) != nil {
			s.describeFreshness(meta)
			return reply, context.Cause(ctx)
		}
		// A token that was revoked during the wait must not see what came after.
		if now = s.store.Watch(); s.config.ACL.Enabled && principalOf(ctx).nodeID == "" {
			if ctx, err = s.authorise(ctx, now.Unwatched(), o.Access, req); err != nil {
				return nil, err
			}
		}
	}
}

// whileWaiting returns a context for as long as a query may block. That varies, so that queries which began together drift apart.
func whileWaiting(ctx context.Context, q *op.QueryOptions) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, q.Wait()+chance.Below(q.Wait()/16+1))
}

func (s *Server) describeFreshness(meta *op.QueryMeta) {
	leader := s.leader.get()
	meta.KnownLeader = leader.addr != ""
	if contact := s.consensus.LastContact(); leader.term == nil && !contact.IsZero() {
		meta.LastContact = time.Since(contact)
	}
}

// page applies a request's filter and page size to a listing, and returns each
// row as show gives it. It leaves out the rows for which show returns nil. A
// filter may name the fields of the row, or of the form that is shown.
func page[Row, Shown any](list state.Listing[Row], q *op.QueryOptions, meta *op.QueryMeta, show func(*Row) *Shown) ([]*Shown, error) {
	wanted, err := filter.Parse(q.Filter)
	if err != nil {
		return nil, op.BadRequest("failed to read filter expression: %v", err)
	}
	shown := []*Shown{}
	for row := range list.Rows {
		item := show(row)
		if item == nil {
			continue
		}
		if matches, err := matchEither(wanted, row, item); err != nil {
			return nil, op.BadRequest("failed to read result page: %v", err)
		} else if !matches {
			continue
		}
		if q.PerPage > 0 && len(shown) == int(q.PerPage) {
			meta.NextToken = list.Token(row)
			break
		}
		shown = append(shown, item)
	}
	return shown, nil
}

func matchEither[Row, Shown any](wanted *filter.Filter, row *Row, shown *Shown) (bool, error) {
	matches, err := wanted.Matches(row)
	if err != nil {
		if matches, shownErr := wanted.Matches(shown); shownErr == nil {
			return matches, nil
		}
	}
	return matches, err
}

// itself shows a row as it is.
func itself[Row any](row *Row) *Row { return row }

// commit applies a command whose caller learns only the index.
func commit(ctx context.Context, s *Server, cmd state.Command[state.Done]) (*op.WriteMeta, error) {
	_, index, err := state.Commit(ctx, s.gate, cmd)
	return &op.WriteMeta{Index: index}, err
}

// checkID refuses what cannot be the whole ID of that kind of object.
func checkID(kind, id string) error {
	if len(id) != uuid.Len {
		return fmt.Errorf("%s lookup failed: index error: UUID must be %d characters", kind, uuid.Len)
	}
	return nil
}

// checkIDPrefix refuses what cannot start an ID. IDs are matched by whole bytes.
func checkIDPrefix(prefix string) error {
	if digits := len(prefix) - strings.Count(prefix, "-"); digits%2 != 0 {
		return errors.New("index error: Input (without hyphens) must be even length")
	}
	if !uuid.ValidPrefix(prefix) {
		return fmt.Errorf("index error: Invalid UUID: %q cannot start one", prefix)
	}
	return nil
}
