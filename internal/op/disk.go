package op

// PackDisk sends, as a tar, the files of an allocation that its successor inherits.
// It is Drover's own: between clients the tar travels over HTTP, as in Nomad.
var PackDisk = stream[*OnAlloc]("FileSystem.Snapshot", Node, Access{Scope: ScopeSuccessor})
