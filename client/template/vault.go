package template

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/consul-template/dependency"

	"github.com/drover-sched/drover/client/vault"
	"github.com/drover-sched/drover/internal/pause"
)

// vaultLookup stands in for the library's lookups in Vault, which sleep through
// a task's stop, misjudge a mount during an outage, and read files unconfined.
type vaultLookup struct {
	name string
	// get returns an answer, and a function that returns when it is time for the next.
	get func(context.Context) (answer any, hold func(context.Context), err error)
}

func (l *vaultLookup) String() string      { return l.name }
func (*vaultLookup) Stop()                 {}
func (*vaultLookup) CanShare() bool        { return false }
func (*vaultLookup) Type() dependency.Type { return dependency.TypeVault }

// Fetch makes it a key of the library's Brain. Only watcher.followVault asks Vault.
func (*vaultLookup) Fetch(*dependency.ClientSet, *dependency.QueryOptions) (any, *dependency.ResponseMetadata, error) {
	return nil, nil, errors.ErrUnsupported
}

var errNoVault = errors.New("the task has no vault block")

// ask notes that the template uses a lookup, and returns its answer, or nil if there is none yet.
func (t *template) ask(lookup *vaultLookup) (any, error) {
	if t.vault == nil {
		return nil, errNoVault
	}
	t.uses[lookup.name] = lookup
	answer, _ := t.input.Brain.Recall(lookup)
	return answer, nil
}

// secret reads a path, or with fields writes to it.
func (t *template) secret(args ...string) (any, error) {
	path, fields, err := parseRequest(args)
	if path == "" || err != nil {
		return nil, err
	}
	name := "vault.read(" + path + ")"
	if len(args) > 1 {
		name = "vault.write(" + path + " -> " + digest(fields) + ")"
	}
	return t.ask(&vaultLookup{name: name, get: func(ctx context.Context) (_ any, _ func(context.Context), err error) {
		var secret *vault.Secret
		if len(args) > 1 {
			secret, err = t.vault.Write(ctx, path, fields)
		} else {
			secret, err = t.vault.Read(ctx, path)
		}
		if err != nil {
			return nil, nil, err
		}
		// Whatever ends the lease, the next get mends it or says what is wrong.
		return shown(secret), func(ctx context.Context) { _ = t.vault.HoldSecret(ctx, secret) }, nil
	}})
}

func (t *template) secrets(paths ...string) ([]string, error) {
	if len(paths) == 0 || paths[0] == "" {
		return nil, nil
	}
	answer, err := t.ask(&vaultLookup{name: "vault.list(" + paths[0] + ")", get: func(ctx context.Context) (any, func(context.Context), error) {
		names, err := t.vault.List(ctx, paths[0])
		return names, func(ctx context.Context) { pause.For(ctx, vault.PollPeriod) }, err
	}})
	names, _ := answer.([]string)
	return names, err
}

// vaultToken returns the task's token, and has the template rendered again with the next one.
func (t *template) vaultToken() string {
	t.uses["vault.token"] = &vaultLookup{name: "vault.token", get: func(context.Context) (any, func(context.Context), error) {
		return nil, func(ctx context.Context) { <-ctx.Done() }, nil
	}}
	token, _ := t.vault.Token()
	return string(token.ID)
}

// parseRequest reads a path, and then fields as key=value.
func parseRequest(args []string) (path string, fields map[string]string, _ error) {
	if len(args) == 0 {
		return "", nil, nil
	}
	fields = map[string]string{}
	for i, arg := range args[1:] {
		if key, value, ok := strings.Cut(arg, "="); ok {
			fields[strings.TrimSpace(key)] = strings.TrimSpace(value)
		} else if arg != "" {
			return "", nil, fmt.Errorf("argument %d is not key=value", i+2)
		}
	}
	return strings.Trim(args[0], "/ \t\r\n"), fields, nil
}

// digest tells requests apart in a name that events may show.
func digest(fields map[string]string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", fields))
	return fmt.Sprintf("%x", sum[:8])
}

// shown returns a secret in the shape that the language documents.
func shown(from *vault.Secret) *dependency.Secret {
	to := &dependency.Secret{
		RequestID: from.RequestID, LeaseID: from.LeaseID, LeaseDuration: from.LeaseDuration, Renewable: from.Renewable,
		Data: from.Data, Warnings: from.Warnings,
	}
	if a := from.Auth; a != nil {
		to.Auth = &dependency.SecretAuth{
			ClientToken: a.ClientToken, Accessor: a.Accessor, Policies: a.Policies, Metadata: a.Metadata,
			LeaseDuration: a.LeaseDuration, Renewable: a.Renewable,
		}
	}
	if w := from.WrapInfo; w != nil {
		to.WrapInfo = &dependency.SecretWrapInfo{Token: w.Token, TTL: w.TTL, CreationTime: w.CreationTime, WrappedAccessor: w.WrappedAccessor}
	}
	return to
}

// redact takes what Vault has told the template out of the error of its evaluation.
func (t *template) redact(err error) error {
	if t.vault == nil {
		return err
	}
	token, _ := t.vault.Token()
	texts := []string{string(token.ID)}
	for _, lookup := range t.uses {
		switch answer, _ := t.input.Brain.Recall(lookup); answer := answer.(type) {
		case *dependency.Secret:
			if texts = append(texts, textsIn(answer.Data)...); answer.Auth != nil {
				texts = append(texts, answer.Auth.ClientToken)
			}
		case dependency.PemEncoded:
			texts = append(texts, answer.Key)
		}
	}
	const shortest = 4 // a value such as "1" would only garble the message
	slices.SortFunc(texts, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, text := range texts {
		if quoted := strconv.Quote(text); len(text) >= shortest {
			pairs = append(pairs, text, "[redacted]", quoted[1:len(quoted)-1], "[redacted]")
		}
	}
	return errors.New(strings.NewReplacer(pairs...).Replace(err.Error()))
}

// textsIn returns the leaves of decoded JSON.
func textsIn(value any) (texts []string) {
	switch value := value.(type) {
	case map[string]any:
		return textsIn(slices.Collect(maps.Values(value)))
	case []any:
		for _, element := range value {
			texts = append(texts, textsIn(element)...)
		}
		return texts
	default:
		return []string{fmt.Sprint(value)}
	}
}

// followVault reports each answer to a lookup, until ctx ends or Vault has refused it too often.
// An outage uses up no retries. A new token starts it over, since leases end with the token that got them.
func (w watcher) followVault(ctx context.Context, lookup *vaultLookup, report func(answer any)) error {
	for refusals, outages := 0, 0; ctx.Err() == nil; {
		_, replaced := w.vault.Token()
		answer, hold, err := lookup.get(ctx)
		var delay time.Duration
		switch {
		case err == nil:
			refusals, outages = 0, 0
			report(answer)
		case vault.Outage(err):
			outages++
			delay, _ = w.config.VaultRetry.pause(outages)
		default:
			refusals++
			var again bool
			if delay, again = w.config.VaultRetry.pause(refusals); !again {
				return fmt.Errorf("%s: %w", lookup, err)
			}
		}
		if err != nil && ctx.Err() == nil {
			w.logger.Warn("a template's lookup failed; trying again", "lookup", lookup.name, "error", err, "pause", delay)
		}
		if err != nil {
			hold = func(ctx context.Context) { pause.For(ctx, delay) }
		}
		until(ctx, replaced, hold)
	}
	return ctx.Err()
}

// until runs work, and ends it early if over is closed.
func until(ctx context.Context, over <-chan struct{}, work func(context.Context)) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-over:
			cancel()
		case <-ctx.Done():
		}
	}()
	work(ctx)
}
