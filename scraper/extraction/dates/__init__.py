"""The parts of a printed date and time. `printed_dates` puts them together."""
