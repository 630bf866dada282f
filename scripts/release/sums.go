package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const (
	sumsName      = "SHA256SUMS"
	signatureName = sumsName + ".sig"
)

func digest(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }

// listSums returns what sha256sum would print for a release's files.
func listSums(dir string) ([]byte, error) {
	files, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var sums []byte
	for _, file := range files {
		if strings.HasPrefix(file.Name(), sumsName) {
			continue
		}
		content, err := os.ReadFile(filepath.Join(dir, file.Name()))
		if err != nil {
			return nil, err
		}
		sums = fmt.Appendf(sums, "%s  %s\n", digest(content), file.Name())
	}
	return sums, nil
}

func writeSums(dir string, key signingKey) error {
	sums, err := listSums(dir)
	if err != nil {
		return err
	}
	signature, err := key.sign(sums)
	if err != nil {
		return err
	}
	return errors.Join(replaceFile(filepath.Join(dir, sumsName), sums), replaceFile(filepath.Join(dir, signatureName), signature))
}

// checkSums returns the digest of a release's SHA256SUMS, if its files are the ones that key signed.
func checkSums(dir string, key signingKey) (string, error) {
	actual, actualErr := listSums(dir)
	listed, listedErr := os.ReadFile(filepath.Join(dir, sumsName))
	signature, signatureErr := os.ReadFile(filepath.Join(dir, signatureName))
	if err := errors.Join(actualErr, listedErr, signatureErr); err != nil {
		return "", err
	}
	if err := key.verify(listed, signature); err != nil {
		return "", fmt.Errorf("%s was not signed by this key: %w", dir, err)
	}
	if string(actual) != string(listed) {
		return "", fmt.Errorf("the files in %s are not those of its %s", dir, sumsName)
	}
	return digest(listed), nil
}

// replaceFile lets a reader see the old content or the new, and nothing between.
func replaceFile(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".partial")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(content)
	if err := errors.Join(err, file.Chmod(0o644), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
