package vault

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/vault/api"

	"github.com/drover-sched/drover/internal/model"
)

// PollPeriod is how often what has no lease is read again.
const PollPeriod = 5 * time.Minute

// Secret is an answer of Vault's.
type Secret = api.Secret

// Read returns what is at a path, which may end in a query such as ?version=2.
// In a version 2 key-value store the path need not have its data/.
func (s *Session) Read(ctx context.Context, at string) (*Secret, error) {
	at, rawQuery, _ := strings.Cut(at, "?")
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		return nil, fmt.Errorf("%w at %s: %w", ErrMissing, at, err)
	}
	if at, _, err = s.locate(ctx, at, "data"); err != nil {
		return nil, err
	}
	secret, err := s.client.Logical().ReadWithDataWithContext(ctx, at, query)
	if err != nil {
		return nil, s.blame(err)
	} else if secret == nil || vacant(secret) {
		return nil, fmt.Errorf("%w at %s", ErrMissing, at)
	}
	return secret, nil
}

// vacant recognises a 404 that has warnings, or the metadata of a deleted version.
func vacant(secret *Secret) bool {
	data, hasData := secret.Data["data"]
	return hasData && data == nil && secret.Data["metadata"] != nil || secret.Data == nil && secret.Auth == nil && secret.WrapInfo == nil
}

// Write returns what Vault answers to a write, which may be empty.
func (s *Session) Write(ctx context.Context, at string, fields map[string]string) (*Secret, error) {
	at, versioned, err := s.locate(ctx, at, "data")
	if err != nil {
		return nil, err
	}
	body := map[string]any{}
	for key, value := range fields {
		body[key] = value
	}
	if versioned {
		body = map[string]any{"data": body}
	}
	secret, err := s.client.Logical().WriteWithContext(ctx, at, body)
	if secret == nil {
		secret = &Secret{}
	}
	return secret, s.blame(err)
}

// List returns the names below a path, in order.
func (s *Session) List(ctx context.Context, at string) ([]string, error) {
	at, _, err := s.locate(ctx, at, "metadata")
	if err != nil {
		return nil, err
	}
	secret, err := s.client.Logical().ListWithContext(ctx, at)
	if err != nil || secret == nil {
		return nil, s.blame(err)
	}
	keys, _ := secret.Data["keys"].([]any)
	var names []string
	for _, key := range keys {
		names = append(names, fmt.Sprint(key))
	}
	slices.Sort(names)
	return names, nil
}

// locate returns the API's path for a user's, and whether that is in a version 2 key-value store.
func (s *Session) locate(ctx context.Context, at, section string) (_ string, versioned bool, _ error) {
	at = strings.Trim(at, "/ \t\r\n")
	info, err := s.client.Logical().ReadWithContext(ctx, "sys/internal/ui/mounts/"+at)
	if err = explain(err); Outage(err) {
		return "", false, err
	} else if info == nil { // the request itself will say why
		return at, false, nil
	}
	if options, _ := info.Data["options"].(map[string]any); info.Data["type"] != "kv" || options["version"] != "2" {
		return at, false, nil
	}
	mount, _ := info.Data["path"].(string)
	return inSection(at, mount, section), true, nil
}

// inSection puts a section, such as data, after the mount, unless the path names one.
func inSection(at, mount, section string) string {
	rest, ok := strings.CutPrefix(at+"/", mount)
	if first, _, _ := strings.Cut(rest, "/"); !ok || slices.Contains([]string{"data", "metadata", "subkeys"}, first) {
		return at
	}
	return path.Join(mount, section, rest)
}

// HoldSecret renews a secret that has just been fetched. It returns when that is to be fetched again, or ctx ends.
func (s *Session) HoldSecret(ctx context.Context, secret *Secret) error {
	return leaseOf(secret, time.Now()).hold(ctx, nil, func(old Lease) (Lease, error) {
		if secret.Auth != nil {
			return renewToken(ctx, s.client, model.Credential(secret.Auth.ClientToken), old)
		}
		asked := time.Now()
		answer, err := s.client.Sys().RenewWithContext(ctx, secret.LeaseID, 0)
		if err != nil {
			return old, explain(err)
		} else if answer == nil {
			return old, errors.New("Vault's answer to a renewal has no lease")
		}
		return old.renewed(asked, answer.LeaseDuration), nil
	})
}

// leaseOf also knows the secrets that have no lease, and give their end among their data.
func leaseOf(secret *Secret, now time.Time) Lease {
	number := func(key string) int {
		text, _ := secret.Data[key].(json.Number)
		n, _ := text.Int64() // what is no number says nothing
		return int(n)
	}
	seconds, renewable := secret.LeaseDuration, secret.Renewable && secret.LeaseID != ""
	switch data := secret.Data; {
	case secret.Auth != nil:
		seconds, renewable = secret.Auth.LeaseDuration, secret.Auth.Renewable
	case secret.LeaseID != "":
	case data["certificate"] != nil && number("expiration") > 0:
		seconds = number("expiration") - int(now.Unix())
	case data["secret_id"] != nil && number("secret_id_ttl") > 0:
		seconds = number("secret_id_ttl")
	case (data["rotation_period"] != nil || data["rotation_schedule"] != nil) && data["ttl"] != nil:
		seconds = number("ttl") + 1 // read ever more often, until it has been rotated
	}
	if seconds <= 0 {
		seconds, renewable = int(PollPeriod.Seconds()), false
	}
	return newLease(now, seconds, renewable)
}
