package model

import "time"

// WorkloadIdentity asks for a signed token that says which task or service holds it.
type WorkloadIdentity struct {
	Name         string
	Audience     []string
	ChangeMode   ChangeMode
	ChangeSignal string
	Env          bool
	File         bool
	Filepath     string
	ServiceName  string
	TTL          time.Duration
}

// Vault asks for a Vault token for a task.
type Vault struct {
	Role                 string
	Namespace            string
	Cluster              string
	Env                  bool
	DisableFile          bool
	ChangeMode           ChangeMode
	ChangeSignal         string
	AllowTokenExpiration bool
}

// Secret fetches values that a task's fields can refer to.
type Secret struct {
	Name     string
	Provider string
	Path     string
	Config   FreeForm
	Env      map[string]string
}
