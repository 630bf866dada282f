package template

import (
	"bytes"
	"context"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"strings"
	"time"

	"github.com/hashicorp/consul-template/dependency"

	"github.com/drover-sched/drover/client/vault"
	"github.com/drover-sched/drover/internal/pause"
)

// pkiCert has Vault issue a certificate, unless the template's destination
// holds one with life left in it. So a restart of the agent issues none.
func (t *template) pkiCert(args ...string) (any, error) {
	path, fields, err := parseRequest(args)
	if path == "" || err != nil {
		return nil, err
	}
	var held certificate
	name := fmt.Sprintf("vault.pki(%s -> %s, %s)", path, digest(fields), t.spec.DestPath)
	if _, known := t.input.Brain.Recall(&vaultLookup{name: name}); !known && !t.written {
		content, _ := t.destination.Read() // there is none at first
		held = parseCertificate(content)
	}
	return t.ask(&vaultLookup{name: name, get: func(ctx context.Context) (any, func(context.Context), error) {
		if !held.due.After(time.Now()) {
			secret, err := t.vault.Write(ctx, path, fields)
			if err != nil {
				return nil, nil, err
			}
			if held = issued(secret); held.Cert == "" {
				return nil, nil, fmt.Errorf("%w at %s: the answer has no certificate in PEM", vault.ErrMissing, path)
			}
		}
		return held.PemEncoded, func(ctx context.Context) { pause.For(ctx, max(time.Until(held.due), time.Second)) }, nil
	}})
}

// certificate is what pkiCert returns, and when to replace it.
type certificate struct {
	dependency.PemEncoded
	due, end time.Time
}

func issued(secret *vault.Secret) certificate {
	var parts []string
	for _, key := range []string{"certificate", "private_key", "issuing_ca", "ca_chain"} {
		parts = append(parts, textsIn(secret.Data[key])...)
	}
	c := parseCertificate([]byte(strings.Join(parts, "\n")))
	// Vault dates a certificate back, so nine tenths of a short one's life may be over already.
	if now := time.Now(); c.Cert != "" && c.due.Before(now) {
		c.due = now.Add(c.end.Sub(now) / 10 * 9)
	}
	return c
}

// parseCertificate collects the PEM blocks in a text, and passes over all else.
func parseCertificate(text []byte) (c certificate) {
	text = bytes.ReplaceAll(text, []byte("-----BEGIN "), []byte("\n-----BEGIN "))
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		encoded := string(pem.EncodeToMemory(block))
		switch cert, err := x509.ParseCertificate(block.Bytes); {
		case strings.HasSuffix(block.Type, "PRIVATE KEY"):
			c.Key = encoded
		case err != nil:
		case !cert.IsCA:
			c.Cert, c.end, c.due = encoded, cert.NotAfter, cert.NotAfter.Add(-cert.NotAfter.Sub(cert.NotBefore)/10)
		case !c.CaChainContains(encoded):
			c.CAChain = append(c.CAChain, encoded)
			c.CA = c.CAChain[0]
		}
	}
	return c
}
