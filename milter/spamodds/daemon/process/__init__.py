"""The daemon's processes: the master, its children and their sockets."""
