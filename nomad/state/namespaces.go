package state

import (
	"errors"
	"fmt"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

var namespaceTable = newTable("namespaces", func(n *model.Namespace) key { return keyOf(n.Name) })

// Namespace finds a namespace by name.
func (r *Reader) Namespace(name string) (*model.Namespace, bool) {
	return namespaceTable.get(r, keyOf(name))
}

// ListNamespaces lists namespaces by name.
func (r *Reader) ListNamespaces(q *op.QueryOptions) Listing[model.Namespace] {
	return listByName(r, namespaceTable, q, func(n *model.Namespace) string { return n.Name })
}

func (tx *Txn) addDefaultNamespace() {
	tx.putNamespace(&model.Namespace{Name: model.DefaultNamespace, Description: "Default shared namespace"})
}

func (tx *Txn) putNamespace(namespace *model.Namespace) {
	namespace.Hash, namespace.CreateIndex, namespace.ModifyIndex = namespace.Digest(), tx.index, tx.index
	if old, ok := tx.Namespace(namespace.Name); ok {
		namespace.CreateIndex = old.CreateIndex
	}
	namespaceTable.put(tx, namespace)
}

// UpsertNamespaces stores valid namespaces. New capabilities bind only later registrations.
type UpsertNamespaces struct {
	Namespaces []*model.Namespace
}

func (c UpsertNamespaces) apply(tx *Txn) (Done, error) {
	for _, namespace := range c.Namespaces {
		tx.putNamespace(namespace)
	}
	return Done{}, nil
}

// DeleteNamespaces deletes namespaces, or none if one is in use.
type DeleteNamespaces struct {
	Names []string
}

func (c DeleteNamespaces) apply(tx *Txn) (Done, error) {
	for _, name := range c.Names {
		namespace, ok := tx.Namespace(name)
		if !ok {
			return Done{}, errors.New("namespace not found")
		}
		if err := tx.checkNamespaceUnused(name); err != nil {
			return Done{}, err
		}
		namespaceTable.remove(tx, namespace)
	}
	return Done{}, nil
}

func (r *Reader) checkNamespaceUnused(name string) error {
	if name == model.DefaultNamespace {
		return errors.New("can not delete default namespace")
	}
	if job, found := first(where(jobTable.scan(r, keyOf(name)), notDead)); found {
		return fmt.Errorf("namespace %q has non-terminal jobs, such as %q", name, job.ID)
	}
	if variable, found := first(variableTable.scan(r, keyOf(name))); found {
		return fmt.Errorf("namespace %q has variables, such as %q", name, variable.Path)
	}
	if volume, found := first(hostVolumeTable.scan(r, keyOf(name))); found {
		return fmt.Errorf("namespace %q has host volumes, such as %q", name, volume.Name)
	}
	return nil
}

func notDead(job *model.Job) bool { return job.Status != model.JobDead }
