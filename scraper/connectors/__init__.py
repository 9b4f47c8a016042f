"""Transports for live input and output: an HTTP server, brokers, and other programs."""
