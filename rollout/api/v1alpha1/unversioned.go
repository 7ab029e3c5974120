package v1alpha1

// Unversioned stands for unversioned workers in a rollback. It is Temporal's name for them, and no build can have it.
const Unversioned = "__unversioned__"

// RoutedBuildID takes a build ID or Unversioned, and returns the Current build ID that sends traffic there.
func RoutedBuildID(to string) string {
	if to == Unversioned {
		return ""
	}
	return to
}

// NameWorkers takes the same, and returns words for a message.
func NameWorkers(to string) string {
	if to == Unversioned {
		return "unversioned workers"
	}
	return "build " + to
}
