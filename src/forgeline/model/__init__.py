"""The data that all commands share: package records, recipe outputs, pins, match specs and locks."""
