"""Who was given what: groups, grants, and the limits that a grant puts on a source."""
