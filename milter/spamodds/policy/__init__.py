"""What is done with a message: from its envelope and score to an action and headers. No I/O."""
