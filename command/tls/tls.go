// Package tls has the commands that make and show a cluster's certificates.
package tls

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/internal/pki"
)

// Commands are the commands below "tls".
var Commands = []cmd.Command{
	{Name: "tls", Synopsis: "Make and show certificates for mutual TLS"},
	{Name: "tls ca", Synopsis: "Make and show a certificate authority"},
	{
		Name: "tls ca create", Synopsis: "Make a certificate authority", Setup: setupCA,
		Help: "It writes <domain>-agent-ca.pem and its key to the current directory, and replaces no file.",
	},
	{
		Name: "tls ca info", Synopsis: "Show a certificate authority", Usage: "<file>", Args: cmd.Args{Min: 1, Max: 1},
		Setup: info(func(t *cmd.Table, c *x509.Certificate) { t.Add("Permitted DNS Domains", c.PermittedDNSDomains) }),
	},
	{Name: "tls cert", Synopsis: "Make and show certificates"},
	{
		Name: "tls cert create", Synopsis: "Make a certificate for a server, a client or the command line", Setup: setupCert,
		Help: "It writes <region>-<role>-<domain>.pem and its key to the current directory, and replaces no file.",
	},
	{
		Name: "tls cert info", Synopsis: "Show a certificate", Usage: "<file>", Args: cmd.Args{Min: 1, Max: 1},
		Setup: info(func(t *cmd.Table, c *x509.Certificate) {
			t.Add("DNS Names", c.DNSNames)
			t.Add("IP Addresses", c.IPAddresses)
		}),
	},
}

// info shows what all certificates have, and then what more adds.
func info(more func(*cmd.Table, *x509.Certificate)) func(*cmd.Flags) cmd.Run {
	return func(*cmd.Flags) cmd.Run {
		return func(_ context.Context, env *cmd.Env, args []string) error {
			text, err := os.ReadFile(args[0])
			if err != nil {
				return err
			}
			cert, err := pki.Parse(text)
			if err != nil {
				return fmt.Errorf("Cannot read %s: %w", args[0], err)
			}
			var table cmd.Table
			table.Add("Serial Number", cert.SerialNumber)
			table.Add("Issuer CN", cert.Issuer.CommonName)
			table.Add("Common Name", cert.Subject)
			table.Add("Expiry Date", cert.NotAfter)
			more(&table, cert)
			env.Table(table)
			return nil
		}
	}
}

func expiry(days int) (time.Time, error) {
	const maxDays = 365_000
	if days < 1 || days > maxDays {
		return time.Time{}, cmd.UsageError(fmt.Sprintf("-days must be between 1 and %d", maxDays))
	}
	return time.Now().AddDate(0, 0, days), nil
}

// save writes <stem>.pem and <stem>-key.pem: both, or neither.
func save(env *cmd.Env, pair pki.Pair, stem, label string) error {
	if filepath.Base(stem) != stem {
		return cmd.UsageError("A region or domain must not contain a slash")
	}
	certFile, keyFile := stem+".pem", stem+"-key.pem"
	if err := writeNew(certFile, pair.Cert, 0o644); err != nil {
		return err
	}
	if err := writeNew(keyFile, pair.Key, 0o600); err != nil {
		return errors.Join(err, os.Remove(certFile))
	}
	env.Printf("==> %s certificate saved to: %s", label, certFile)
	env.Printf("==> %s certificate key saved to: %s", label, keyFile)
	return nil
}

func writeNew(name string, content []byte, mode fs.FileMode) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("The file %s already exists", name)
	} else if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(name))
	}
	return nil
}
