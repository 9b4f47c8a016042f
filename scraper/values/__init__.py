"""What flows carry: types, conversions, failures, secrets and pages."""
