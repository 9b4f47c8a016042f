"""What can be made of a checked spec or of the registry, for commands, editors and dashboards."""
