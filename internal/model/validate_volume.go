package model

func (v *VolumeRequest) validate(job *Job, group *TaskGroup) (problems Problems) {
	problems.addIf(v.Source == "", "volume has an empty source")
	if v.PerAlloc {
		problems.addIf(job.Type.PerNode(), "volume cannot be per_alloc for system or sysbatch jobs")
		problems.addIf(group.Update != nil && group.Update.Canary > 0, "volume cannot be per_alloc when canaries are in use")
		problems.addIf(v.Sticky, "volume cannot be per_alloc and sticky at the same time")
	}
	switch v.Type {
	case VolumeHost:
		problems.addIf(v.MountOptions != nil, "host volumes cannot have mount options")
		problems.addIf(v.AccessMode != "" && !v.AccessMode.onOneNode(), "host volumes cannot be mounted with %s access mode", v.AccessMode)
		problems.addIf(v.AccessMode == AccessReader && !v.ReadOnly, "%s volumes must be read-only", v.AccessMode)
		problems.addIf(v.AttachmentMode != "" && !v.AttachmentMode.valid(), "invalid attachment mode: %q", v.AttachmentMode)
	case VolumeCSI:
		problems.addIf(v.AttachmentMode == "", "CSI volumes must have an attachment mode")
		problems.addIf(v.AccessMode == "", "CSI volumes must have an access mode")
	default:
		problems.add("volume has unrecognized type %q", v.Type)
	}
	return problems
}

func (t *Task) validateMounts(group *TaskGroup) (problems Problems) {
	for i, mount := range t.VolumeMounts {
		problems.addIf(group.Volumes[mount.Volume] == nil, "Volume Mount (%d) references undefined volume %q", i, mount.Volume)
		problems.addIf(mount.Destination == "", "Volume Mount (%d) has an empty destination", i)
		problems.addIf(!oneOf(mount.PropagationMode, "", "private", "host-to-task", PropagateBothWays),
			"Volume Mount (%d) has an invalid propagation mode: %q", i, mount.PropagationMode)
		problems.addIf(!oneOf(mount.SELinuxLabel, "", "z", "Z"), "Volume Mount (%d) has an invalid SELinux label: %q", i, mount.SELinuxLabel)
	}
	return problems
}
