"""What every layer shares: limits, messages, safe writing and threads."""
