"""Windows and pairs: state that gathers flows, and gives results as its clock advances."""
