"""The servers: milter, spamd socket, workers and metrics."""
