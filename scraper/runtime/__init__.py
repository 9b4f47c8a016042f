"""Running a checked program. docs/architecture.md says what each file is for."""
