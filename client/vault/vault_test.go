package vault

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/vault/api"
	"github.com/shoenig/test/must"
)

func TestALeaseIsHeldForAsLongAsItCanBe(t *testing.T) {
	down := errors.New("connection refused")
	for name, c := range map[string]struct {
		renewable   bool
		grant       func(age time.Duration) (seconds int, _ error)
		least, most time.Duration
		err         error
	}{
		"not renewable": {least: 90 * time.Second, most: 91 * time.Second},
		"revoked":       {true, func(time.Duration) (int, error) { return 0, ErrRefused }, 50 * time.Second, 51 * time.Second, ErrRefused},
		"long outage":   {true, func(time.Duration) (int, error) { return 0, down }, 100 * time.Second, 115 * time.Second, down},
		"short outage, then max_ttl": {true, func(age time.Duration) (int, error) {
			if age < 80*time.Second {
				return 0, down
			}
			return min(100, 1000-int(age.Seconds())), nil
		}, 990 * time.Second, 999 * time.Second, nil},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				began := time.Now()
				err := newLease(began, 100, c.renewable).hold(t.Context(), nil, func(old Lease) (Lease, error) {
					seconds, err := c.grant(time.Since(began))
					return old.renewed(time.Now(), seconds), err
				})
				must.True(t, errors.Is(err, c.err), must.Sprint(err))
				must.Between(t, c.least, time.Since(began), c.most)
			})
		})
	}
}

func TestSecretsWithoutALeaseTellTheirEnd(t *testing.T) {
	for text, want := range map[string]time.Duration{
		`{"data": {"a": "b"}}`:                               PollPeriod,
		`{"lease_duration": 7, "data": {"ttl": "7s"}}`:       7 * time.Second,
		`{"data": {"certificate": "c", "expiration": 1060}}`: time.Minute,
		`{"data": {"certificate": "c", "expiration": "no"}}`: PollPeriod,
		`{"data": {"rotation_period": 60, "ttl": 9}}`:        10 * time.Second,
		`{"data": {"secret_id": "s", "secret_id_ttl": 30}}`:  30 * time.Second,
	} {
		secret, err := api.ParseSecret(strings.NewReader(text))
		must.NoError(t, err)
		must.Eq(t, want, leaseOf(secret, time.Unix(1000, 0)).Length, must.Sprint(text))
	}
}

func TestPathsGetTheirSection(t *testing.T) {
	for at, want := range map[string]string{
		"kv": "kv/data", "kv/a/b": "kv/data/a/b", "kv/data/a": "kv/data/a", "kv/metadata/a": "kv/metadata/a", "kv/database": "kv/data/database",
	} {
		must.Eq(t, want, inSection(at, "kv/", "data"))
	}
}

func TestOnlyVaultsOwnVerdictIsARefusal(t *testing.T) {
	for status, outage := range map[int]bool{400: false, 403: false, 412: true, 429: true, 500: true, 503: true} {
		must.Eq(t, outage, Outage(explain(&api.ResponseError{StatusCode: status})), must.Sprint(status))
	}
	must.True(t, Outage(explain(&api.ResponseError{StatusCode: 404, RawError: true})))
}
