"""From a user's table to integer codes: states, orders, bins and blanks."""
