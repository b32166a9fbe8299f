"""What `spamodds check` looks at. Each module yields findings, and changes nothing."""
